// Notifies the user and the model of cells that end unobserved.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Item } from "../client.ts";
import type { Cells } from "./cells.ts";
import type { LiveCell } from "./protocol.ts";
import { describeLiveCell } from "./render-cell.ts";

export const COMPLETION_MESSAGE_TYPE = "toolcrib-cell";

/** Polling interval: Pi has no event for the end of some operations, such as a branch summary. */
const RETRY_MS = 250;

/** Unlike a tool result's, a message's parts may be joined without a separator. */
function formatCompletion(cellId: string, reply: Item[]): Item[] {
  const preface = `exec cell ${cellId} has ended. Its reply follows; it is not from the user.\n`;
  return reply.map((item, index) =>
    item.type === "text" ? { ...item, text: `${index === 0 ? preface : ""}${item.text}\n` } : item,
  );
}

/**
 * A completion is queued until Pi is idle or between two turns. By then the model has often fetched
 * the reply with wait, and no message is sent.
 */
export class CompletionNotifier {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #cells: Cells;
  readonly #pending = new Map<string, { wake: boolean }>();
  #timer: NodeJS.Timeout | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, cells: Cells) {
    this.#pi = pi;
    this.#ctx = ctx;
    this.#cells = cells;
  }

  add(cellId: string, wake: boolean): void {
    this.#pending.set(cellId, { wake });
    this.#sendWhenIdle();
  }

  /** Sends the queued completions. Resolves to whether that starts a turn. */
  async sendPending(mayWake: boolean): Promise<boolean> {
    let hasTriggeredTurn = false;
    for (const [cellId, { wake }] of this.#pending) {
      this.#pending.delete(cellId);
      const result = await this.#cells.peekResult(cellId);
      if (result === undefined) continue;

      const { content, details } = result;
      const triggerTurn = mayWake && wake && details?.status === "result" && !result.terminate;
      this.#pi.sendMessage(
        {
          customType: COMPLETION_MESSAGE_TYPE,
          content: formatCompletion(cellId, content),
          details,
          display: true,
        },
        { triggerTurn },
      );
      hasTriggeredTurn ||= triggerTurn;
    }
    return hasTriggeredTurn;
  }

  sendReloadNotice(cells: LiveCell[]): void {
    if (cells.length === 0) return;

    const lines = cells.map((cell) => `cell ${cell.id} · ${describeLiveCell(cell)}`);
    const preface = "/reload stopped these exec cells. Their calls may have had effects.";
    const content = [preface, ...lines].join("\n");
    this.#pi.sendMessage(
      { customType: COMPLETION_MESSAGE_TYPE, content, display: true },
      { triggerTurn: false },
    );
  }

  close(): void {
    this.#pending.clear();
    clearTimeout(this.#timer);
  }

  #sendWhenIdle(): void {
    clearTimeout(this.#timer);
    if (this.#pending.size === 0) return;
    if (this.#ctx.isIdle())
      this.sendPending(true).catch(() => {}); // The session or the host has ended.
    else this.#timer = setTimeout(() => this.#sendWhenIdle(), RETRY_MS).unref();
  }
}
