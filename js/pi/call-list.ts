// Fetches a cell's calls from the host for display. The host redacts and bounds the list.

import { setTimeout } from "node:timers/promises";
import type { Host } from "./host.ts";
import type { CallList } from "./protocol.ts";

const POLL_INTERVAL_MS = 250;

/** One for each cell. A call that has ended is listed in only one row of the transcript. */
export class CallListReader {
  readonly #host: Host;
  readonly #cellId: string;
  #skippedCount = 0;

  constructor(host: Host, cellId: string) {
    this.#host = host;
    this.#cellId = cellId;
  }

  /** Calls `onList` at intervals until `signal` aborts. */
  async poll(onList: (list: CallList | undefined) => void, signal: AbortSignal): Promise<void> {
    while (await setTimeout(POLL_INTERVAL_MS, true, { signal }).catch(() => false)) {
      const list = await this.fetchList();
      if (!signal.aborted) onList(list);
    }
  }

  /** Returns the list for a finished row. Later lists omit the calls that have ended by now. */
  async takeList(): Promise<CallList | undefined> {
    const list = await this.fetchList();
    if (list) this.#skippedCount = list.endedCount;
    return list;
  }

  /** Never rejects: an exit of the host is reported by the request that observes the cell. */
  async fetchList(): Promise<CallList | undefined> {
    const params = { cellId: this.#cellId, skippedCount: this.#skippedCount };
    this.#host.sendCallOutputs(this.#cellId);
    const list = await this.#host
      .request<CallList | null>("pi.listCalls", params)
      .catch(() => null);
    return list ?? undefined;
  }
}
