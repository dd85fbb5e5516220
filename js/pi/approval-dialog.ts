// Asks the user, in a Pi dialog, whether a call may run.

import { setImmediate } from "node:timers/promises";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ApprovalScope, Question } from "../connection.ts";

const LABELS: Record<ApprovalScope, string> = {
  once: "Allow once",
  cell: "Allow this tool for this cell",
  session: "Allow this tool for this session",
};

/** Serialized: Pi shows a new dialog over an open one, and would misattribute the response. */
export class ApprovalDialogs {
  readonly #ctx: ExtensionContext;
  readonly #pingHost: () => Promise<unknown>;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(ctx: ExtensionContext, pingHost: () => Promise<unknown>) {
    this.#ctx = ctx;
    this.#pingHost = pingHost;
  }

  /** Returns `undefined` if Pi has no UI. */
  requestApproval(
    question: Question,
    signal: AbortSignal,
  ): Promise<ApprovalScope | false> | undefined {
    if (!this.#ctx.hasUI) return undefined;

    const response = this.#queue.then(() => !signal.aborted && this.#showDialog(question, signal));
    this.#queue = response
      .then((scope) => (scope ? this.#waitForWithdrawals() : undefined))
      .catch(() => {});
    return response;
  }

  async #showDialog(
    { message, scopes }: Question,
    signal: AbortSignal,
  ): Promise<ApprovalScope | false> {
    const labels = [...scopes.map((scope) => LABELS[scope]), "Deny"];
    const choice = await this.#ctx.ui.select(`toolcrib\n${message}`, labels, { signal });
    return scopes.find((scope) => LABELS[scope] === choice) ?? false;
  }

  /** Lets the response reach the host, which withdraws the queued prompts that it covers. */
  async #waitForWithdrawals(): Promise<void> {
    await setImmediate();
    await this.#pingHost();
  }
}
