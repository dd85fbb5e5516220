// Runs exec and wait in the host, and the cells' calls of Pi's tools in Pi.

import type {
  AgentToolResult,
  ExtensionToolContext,
  UsageRecord,
} from "@earendil-works/pi-coding-agent";
import type { HostReply } from "../client.ts";
import type { HostEvent, StreamingCallContext } from "../connection.ts";
import { CallListReader } from "./call-list.ts";
import { type CellDetails, type CellResult, createHostExitReply, toResult } from "./cell-result.ts";
import { executeWithFullOutput } from "./full-output.ts";
import type { Host } from "./host.ts";
import { addUsage, Models, type Usage } from "./models.ts";
import type { CallList, LiveCell } from "./protocol.ts";
import { getResultText, toFailureValue, toValue } from "./tool-outcome.ts";

/** An exec or wait that Pi is running. */
export interface Observer {
  /** Pi's id of the tool call. */
  id: string;
  ctx: ExtensionToolContext;
  signal: AbortSignal | undefined;
  onUpdate: ((partial: CellResult) => void) | undefined;
}

interface Cell {
  /** The last exec or wait. In Pi, its context stays valid after the call. */
  lastObserver: Pick<Observer, "id" | "ctx">;
  observerCount: number;
  wake: boolean;
  /** Absent if Pi has no UI. */
  callListReader: CallListReader | undefined;
  models?: Models;
  /** Of the model requests that the next result must report. */
  usage?: Usage | undefined;
  ended?: boolean;
  /** Set if its host has exited. */
  hostExitReason?: string;
  /** A tool or a permission hook has requested that Pi stop the agent. */
  terminate?: boolean;
  /** Set if the cell was stopped because of that request. */
  rejectionReason?: string;
}

function hasBigInt(value: unknown): boolean {
  if (typeof value === "object" && value !== null) return Object.values(value).some(hasBigInt);
  return typeof value === "bigint";
}

export class Cells {
  readonly #host: Host;
  readonly #cells = new Map<string, Cell>();
  readonly #calls = new Set<{ parentId: string; name: string }>();
  readonly #onBackgroundCount: (count: number) => void;
  #blockedCellIds: string[] = [];

  /** `onBackgroundCount` receives the number of live cells that no exec or wait observes. */
  constructor(host: Host, onBackgroundCount: (count: number) => void) {
    this.#host = host;
    this.#onBackgroundCount = onBackgroundCount;
  }

  exec(
    { code, inputs }: { code: string; inputs?: object },
    observer: Observer,
  ): Promise<CellResult> {
    return this.#observeCell("exec", { inputs }, code, observer);
  }

  wait(args: object, observer: Observer): Promise<CellResult> {
    return this.#observeCell("wait", args, "", observer);
  }

  /** Returns the result of an ended cell unless a wait has returned it. Does not consume it. */
  async peekResult(cellId: string): Promise<CellResult | undefined> {
    const { hostExitReason, callListReader } = this.#cells.get(cellId) ?? {};
    if (hostExitReason !== undefined)
      return this.#finalizeResult(createHostExitReply(cellId, hostExitReason));

    // The list comes first, so that no wait can return the reply between the peek and the return.
    const callList = await callListReader?.fetchList();
    const reply = await this.#host.request<HostReply | undefined>("pi.peek", { cellId });
    return reply && this.#finalizeResult(reply, callList);
  }

  markEnded(cellId: string): void {
    const cell = this.#cells.get(cellId);
    if (cell) cell.ended = true;
    this.#reportBackgroundCount();
  }

  /** Marks all cells as ended. Returns those that have no observer to report it. */
  markHostExited(reason: string): { cellId: string; wake: boolean }[] {
    for (const [cellId, cell] of this.#cells) {
      if (cell.observerCount > 0) this.#cells.delete(cellId);
      cell.ended = true;
      cell.hostExitReason ??= reason;
    }
    this.#blockedCellIds = [];
    this.#reportBackgroundCount();
    return Array.from(this.#cells, ([cellId, { wake }]) => ({ cellId, wake }));
  }

  listLive(): Promise<LiveCell[]> {
    return this.#host.request("pi.listCells", {});
  }

  async stopCell(cellId: string): Promise<void> {
    await this.#host.request("pi.stop", { cellId });
  }

  /** Stops the yield timers while any extension's dialog is open, as a permission hook's is. */
  async setDialogOpen(isOpen: boolean): Promise<void> {
    const previous = this.#blockedCellIds;
    this.#blockedCellIds = isOpen ? [...this.#cells.keys()] : [];
    await Promise.allSettled([
      ...this.#blockedCellIds.map((cellId) =>
        this.#host.request("pi.setBlocked", { cellId, blocked: true }),
      ),
      ...previous.map((cellId) => this.#host.request("pi.setBlocked", { cellId, blocked: false })),
    ]);
  }

  /** Whether a cell is making this call now. `parentId` alone is ambiguous: providers reuse ids. */
  isCalling(parentId: string, name: string): boolean {
    for (const call of this.#calls) {
      if (call.parentId === parentId && call.name === name) return true;
    }
    return false;
  }

  /** Runs a tool through Pi, so that its permission hooks apply. */
  async callTool(name: string, input: unknown, context: StreamingCallContext): Promise<unknown> {
    const { cellId, signal } = context;
    const cell = this.#cells.get(cellId);
    if (cell === undefined) throw new Error(`${name} did not run: its cell has ended`);
    if (hasBigInt(input)) {
      throw new Error(`${name} did not run: Pi cannot carry integers beyond 2^53. Pass a string.`);
    }

    const { ctx } = cell.lastObserver;
    const findTool = () => ctx.tools.find((tool) => tool.name === name);
    if (name.startsWith("models.") && findTool() === undefined) {
      const onUsage = (record: UsageRecord) => this.#recordUsage(cell, record);
      cell.models ??= new Models();
      return cell.models.callMethod(name, input, { ctx, signal, onUsage });
    }

    const call = { parentId: cell.lastObserver.id, name };
    this.#calls.add(call);
    const onUpdate = (partial: AgentToolResult<unknown>): void => {
      if (cell.callListReader) context.output = getResultText(partial);
    };
    const execute = (args: unknown) => ctx.executeTool(name, args, { signal, onUpdate });
    const outcome = executeWithFullOutput(name, input, execute, ctx.cwd);
    const { result, isError } = await outcome.finally(() => this.#calls.delete(call));
    cell.terminate ||= result.terminate === true;
    if (result.terminate && isError) {
      cell.rejectionReason ??= `${name} was refused, which stops the agent: ${getResultText(result)}`;
      if (cell.observerCount === 0 && !cell.lastObserver.ctx.isIdle())
        cell.lastObserver.ctx.abort();
      await this.stopCell(cellId);
    }
    return isError
      ? toFailureValue(name, result, findTool()?.outputSchema !== undefined)
      : toValue(result);
  }

  #recordUsage(cell: Cell, record: UsageRecord): void {
    if (cell.observerCount > 0) cell.usage = addUsage(cell.usage, record.usage);
    else this.#host.appendUsage(record);
  }

  async #observeCell(
    method: string,
    params: object,
    body: string,
    observer: Observer,
  ): Promise<CellResult> {
    const { signal, onUpdate } = observer;
    const startTime = performance.now();
    const polling = new AbortController();
    let partial: CellResult = { content: [], details: { notification: true } };
    let cell: Cell | undefined;

    const updateRow = (details: CellDetails, content = partial.content): void => {
      const elapsedMs = performance.now() - startTime;
      partial = { content, details: { ...partial.details, ...details, elapsedMs } };
      onUpdate?.(partial);
    };

    const onEvent = (event: HostEvent): void => {
      const cellId = String(event.cellId);
      if (event.event === "observing") {
        cell = this.#cells.get(cellId) ?? {
          lastObserver: observer,
          observerCount: 0,
          wake: event.wake === true,
          callListReader: observer.ctx.hasUI ? new CallListReader(this.#host, cellId) : undefined,
        };
        cell.lastObserver = observer;
        cell.observerCount++;
        this.#cells.set(cellId, cell);
        this.#reportBackgroundCount();
        void cell.callListReader?.poll(
          (callList) => updateRow({ cellId, callList }),
          polling.signal,
        );
      } else {
        updateRow({ cellId }, [{ type: "text", text: String(event.text) }]);
      }
    };

    await this.#host.syncTools();
    signal?.throwIfAborted();
    const reply = await this.#host
      .request<HostReply>(method, params, { body, signal, onEvent })
      .finally(() => polling.abort());
    if (cell) {
      cell.observerCount--;
      cell.ended ||= reply.status !== "running";
      this.#reportBackgroundCount();
    }
    const callList = reply.tools.length > 0 ? await cell?.callListReader?.takeList() : undefined;
    return this.#finalizeResult(reply, callList);
  }

  #reportBackgroundCount(): void {
    const cells = [...this.#cells.values()];
    this.#onBackgroundCount(cells.filter((cell) => !cell.ended && cell.observerCount === 0).length);
  }

  #finalizeResult(reply: HostReply, callList?: CallList): CellResult {
    const result = toResult(reply);
    const cell = this.#cells.get(reply.cellId);

    if (cell?.usage) {
      result.usage = cell.usage;
      if (result.details) result.details.modelCost = cell.usage.cost.total;
      cell.usage = undefined;
    }

    if (result.details && callList) result.details.callList = callList;

    // A rejected wait also has the status "failed", but its cell continues.
    if (!cell?.ended || cell.observerCount > 0) return result;
    this.#cells.delete(reply.cellId);
    if (cell.rejectionReason !== undefined) {
      result.content.push({ type: "text", text: cell.rejectionReason });
      result.isError = true;
    }
    return cell.terminate ? { ...result, terminate: true } : result;
  }
}
