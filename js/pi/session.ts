// toolcrib's state for one Pi session.

import { setTimeout } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { ApprovalDialogs } from "./approval-dialog.ts";
import { Cells } from "./cells.ts";
import { CompletionNotifier } from "./completion-notifier.ts";
import { Host } from "./host.ts";
import { hasXsettings, registerSettings } from "./xsettings.ts";

/** Equal to Pi's timeout for servers whose tools are always declared. */
const SERVER_TIMEOUT_MS = 10_000;

export class Session {
  readonly host: Host;
  readonly cells: Cells;
  readonly notifier: CompletionNotifier;
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  #serverTimeout: Promise<void> | undefined;
  #backgroundCount = 0;
  #unregisterSettings: (() => void) | undefined;

  /** Does not start the host. */
  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#pi = pi;
    this.#ctx = ctx;
    const dialogs = new ApprovalDialogs(ctx, () => this.cells.listLive());
    this.host = new Host(pi, ctx, {
      onCall: (name, input, context) => this.cells.callTool(name, input, context),
      onAsk: (question, { signal }) => dialogs.requestApproval(question, signal),
      onEnded: (cellId, wake) => {
        this.cells.markEnded(cellId);
        this.notifier.add(cellId, wake);
      },
      onHostExit: (reason) => {
        for (const { cellId, wake } of this.cells.markHostExited(reason))
          this.notifier.add(cellId, wake);
      },
    });
    this.cells = new Cells(this.host, (count) => this.#updateFooter(count));
    this.notifier = new CompletionNotifier(pi, ctx, this.cells);
  }

  /** Starts the host, which derives the search scope from the currently active tools. */
  async start(): Promise<void> {
    await this.host.syncTools();
    if (!hasXsettings()) return;
    this.#unregisterSettings = registerSettings(
      (await this.host.requestWithChanges("pi.rows")).rows,
    );
  }

  /** Waits for the servers of the tools `names`, which a resumed session has already loaded. */
  async waitForTools(names: string[]): Promise<void> {
    const servers = this.#pi
      .getPendingNamespaces()
      .filter(({ namespace }) => names.some((name) => name.startsWith(`${namespace.name}__`)));

    // The timeout is shared, so a hung server delays only one prompt.
    this.#serverTimeout ??= setTimeout(SERVER_TIMEOUT_MS, undefined, { ref: false });
    await Promise.race([
      Promise.allSettled(servers.map(({ ready }) => ready)),
      this.#serverTimeout,
    ]);
    await this.host.syncTools();
  }

  /** Waits until a cell with `wake` has started a turn, or none is left that could. */
  async waitForWake(): Promise<void> {
    while (!(await this.notifier.sendPending(true))) {
      // If the host exits, its cells have ended too.
      if (await this.host.request<boolean>("pi.waitForWake", {}).catch(() => false)) continue;
      await this.notifier.sendPending(true);
      return;
    }
  }

  /** Tells the user and the model of the cells whose replies a reload is about to discard. */
  async announceReload(): Promise<void> {
    if (this.#backgroundCount > 0) this.notifier.sendReloadNotice(await this.cells.listLive());
    await this.notifier.sendPending(false);
  }

  async close(): Promise<void> {
    this.#unregisterSettings?.();
    this.notifier.close();
    await this.host.close();
    this.#updateFooter(0);
  }

  #updateFooter(count: number): void {
    if (count === this.#backgroundCount) return;
    this.#backgroundCount = count;
    const text = `${count} background cell${count === 1 ? "" : "s"} (/toolcrib)`;
    this.#ctx.ui.setStatus("toolcrib", count > 0 ? text : undefined);
  }
}

/** Holds the current session. */
export class SessionHolder {
  session: Session | undefined;
  readonly #pi: ExtensionAPI;
  readonly #beforeSession: () => void;

  constructor(pi: ExtensionAPI, beforeSession: () => void) {
    this.#pi = pi;
    this.#beforeSession = beforeSession;
  }

  /** Creates the session on first use, because a program that embeds Pi may omit session_start. */
  ensureSession(ctx: ExtensionContext): Session {
    if (this.session === undefined) this.#beforeSession();
    this.session ??= new Session(this.#pi, ctx);
    return this.session;
  }
}
