// Converts a host reply to the result of a Pi tool.

import type { HostReply, Item } from "../client.ts";
import type { Usage } from "./models.ts";
import type { CallList } from "./protocol.ts";

export interface CellDetails {
  cellId?: string;
  /** Absent while the call runs. */
  status?: "result" | "yielded" | "terminated";
  failed?: boolean;
  /** The tools that the cell has called. */
  tools?: string[];
  /** The index in the content at which the output ends, and the error or the notes begin. */
  outputEnd?: number;
  /** Marks a partial result, which holds the text of the last notify(), if any. */
  notification?: boolean;
  /** Of a partial result: the time since the exec or wait began. */
  elapsedMs?: number;
  /** In dollars, of the model requests that this result reports. */
  modelCost?: number;
  /** Absent if Pi has no UI. */
  callList?: CallList | undefined;
}

export interface CellResult {
  content: Item[];
  details: CellDetails | undefined;
  usage?: Usage;
  isError?: boolean;
  terminate?: boolean;
}

const STATUSES = {
  completed: "result",
  failed: "result",
  running: "yielded",
  terminated: "terminated",
} as const;

/** Returns the reply for a cell whose host has exited. */
export function createHostExitReply(cellId: string, reason: string): HostReply {
  const texts = ["Script failed", `Script error:\n${reason} Its tool calls may have had effects.`];
  const content = texts.map((text) => ({ type: "text" as const, text }));
  return { status: "failed", cellId, content, firstOutput: 1, outputCount: 0, tools: [] };
}

export function toResult(reply: HostReply): CellResult {
  const { content, cellId, tools } = reply;
  const failed = reply.status === "failed";
  const outputEnd = reply.firstOutput + reply.outputCount;
  return {
    content,
    details: { cellId, status: STATUSES[reply.status], failed, tools, outputEnd },
    isError: failed,
  };
}
