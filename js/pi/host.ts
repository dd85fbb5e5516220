// The host of one Pi session: starts and restarts it, and synchronizes its tools with Pi.

import type { ExtensionAPI, ExtensionContext, UsageRecord } from "@earendil-works/pi-coding-agent";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { Connection, type ConnectionOptions, type RequestOptions } from "../connection.ts";
import { PendingNamespaces } from "./pending-namespaces.ts";
import type { ActivationChanges, ActivationReplies, PiEvent } from "./protocol.ts";
import { reportWarning } from "./terminal.ts";
import { ToolChangeTracker } from "./tool-change-tracker.ts";
import { readTrust, type Trust } from "./trust.ts";

const ENTRY_TYPE = "toolcrib";

export interface HostListener extends Pick<ConnectionOptions, "onCall" | "onAsk"> {
  onEnded(cellId: string, wake: boolean): void;
  /** The host has exited unexpectedly. Called before the next one starts. */
  onHostExit(reason: string): void;
}

interface HostProcess {
  connection: Connection;
  tracker: ToolChangeTracker;
  /** The model last sent to this host process. */
  model?: ExtensionContext["model"];
}

export class Host {
  /** The tools under exec, whose declarations Pi must leave out. */
  hidden: readonly string[] = [];

  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #listener: HostListener;
  readonly #trust: Trust;
  // If this fails, the host or the session has ended, and no cell is waiting.
  readonly #namespaces = new PendingNamespaces(() => void this.syncTools().catch(() => {}));
  #process: HostProcess | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, listener: HostListener) {
    this.#pi = pi;
    this.#ctx = ctx;
    this.#listener = listener;
    this.#trust = readTrust(ctx);
  }

  /** Sends the changes to Pi's tools and model, if any. */
  syncTools(): Promise<void> {
    return this.#enqueue(async () => {
      const hostProcess = await this.#ensureProcess();
      const changes = hostProcess.tracker.takeChanges(this.#pi);
      if (changes) await this.#exchangeChanges(hostProcess, "pi.update", {}, changes);

      const { model } = this.#ctx;
      if (!model || model === hostProcess.model) return;
      hostProcess.model = model;
      await hostProcess.connection.request("pi.setModel", {
        provider: model.provider,
        id: model.id,
      });
    });
  }

  /** Calls a method that may change Pi's active tools. */
  requestWithChanges<M extends keyof ActivationReplies>(
    method: M,
    params = {},
  ): Promise<ActivationReplies[M]> {
    return this.#enqueue(async () =>
      this.#exchangeChanges(await this.#ensureProcess(), method, params),
    );
  }

  /** Restores the state of Pi's current branch. */
  restoreBranch(): Promise<void> {
    return this.#enqueue(async () => this.#restoreState(await this.#ensureProcess()));
  }

  /** Calls a method on the cells. */
  async request<T>(method: string, params: object, options?: RequestOptions): Promise<T> {
    const { connection } = await this.#enqueue(() => this.#ensureProcess());
    return connection.request(method, params, options);
  }

  sendCallOutputs(cellId: string): void {
    this.#process?.connection.sendCallOutputs(cellId);
  }

  /** Counts usage that no tool result carries toward the session's cost. */
  appendUsage(record: UsageRecord): void {
    if (!this.#closed) this.#pi.appendUsage(record);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#process?.connection.close();
  }

  /** Serializes tasks, because each request carries only the changes since the previous one. */
  #enqueue<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(task);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #ensureProcess(): Promise<HostProcess> {
    if (this.#process?.connection.isAlive === false) await this.#process.connection.close();
    if (this.#closed) throw new Error("The Pi session has ended, and its cells with it.");
    if (this.#process?.connection.isAlive) return this.#process;

    const connection = new Connection({
      args: ["--pi", "--agent-dir", getAgentDir()],
      cwd: this.#ctx.cwd,
      onCall: this.#listener.onCall,
      onAsk: this.#listener.onAsk,
      onEvent: (event) => this.#handleEvent(event as PiEvent),
      onEnd: ({ message }) => this.#closed || this.#listener.onHostExit(message),
    });
    this.#process = {
      connection,
      tracker: new ToolChangeTracker(this.#namespaces, (warning) =>
        reportWarning(this.#ctx, warning),
      ),
    };
    await this.#restoreState(this.#process);
    return this.#process;
  }

  async #restoreState(hostProcess: HostProcess): Promise<void> {
    const { connection } = hostProcess;
    await connection.request("pi.begin", { trust: this.#trust });
    for (const entry of this.#ctx.sessionManager.getBranch()) {
      if (entry.type !== "custom" || entry.customType !== ENTRY_TYPE) continue;
      await connection.request("pi.read", {}, { body: JSON.stringify(entry.data ?? {}) });
    }
    await this.#exchangeChanges(hostProcess, "pi.restore", {});
  }

  async #exchangeChanges<T>(
    { connection, tracker }: HostProcess,
    method: string,
    params: object,
    body = tracker.takeChanges(this.#pi),
  ): Promise<T> {
    const reply = await connection.request<T & ActivationChanges>(method, params, { body });
    const { activate, deactivate, hidden } = reply;
    if (activate.length + deactivate.length === 0 && `${hidden}` === `${this.hidden}`) return reply;

    const dropped = new Set(deactivate);
    const kept = this.#pi.getActiveTools().filter((name) => !dropped.has(name));
    this.hidden = hidden;
    this.#pi.setActiveTools([...kept, ...activate]);
    tracker.invalidateActiveTools();
    return reply;
  }

  #handleEvent(event: PiEvent): void {
    if (this.#closed) return;
    if (event.event === "record") this.#pi.appendEntry(ENTRY_TYPE, event.record);
    else if (event.event === "ended") this.#listener.onEnded(event.cellId, event.wake);
    else reportWarning(this.#ctx, event.message);
  }
}
