// The messages that src/frontend/pi/pi.c sends.

import type { ToolSearchDetails } from "../tool-search.ts";

export interface ToolDeclaration {
  name: string;
  description: string;
  parameters: object;
  outputSchema?: object;
}

export type ToolDeclarations = Record<"exec" | "wait" | "tool_search", ToolDeclaration>;

/** The changes that Pi must apply to its active tools. */
export interface ActivationChanges {
  activate: string[];
  deactivate: string[];
  /** All tools that are under exec. */
  hidden: string[];
}

export interface PickerRow {
  name: string;
  description: string;
  placement: string;
  placements: string[];
  /** Whether it is currently in the scope of tool_search. */
  searched: boolean;
}

/** The methods that take Pi's tool changes as the body, and each result's additional members. */
export interface ActivationReplies {
  "pi.restore": object;
  "pi.update": object;
  "pi.prompt": { section?: string; missing: string[] };
  "pi.search": { text: string; details: ToolSearchDetails };
  "pi.rows": { rows: PickerRow[] };
  "pi.setPlacement": { rows: PickerRow[] };
}

export interface LiveCell {
  id: string;
  ageMs: number;
  /** The start of its source. */
  code: string;
  /** The tools that it is currently calling. */
  tools: string[];
}

export interface ListedCall {
  index: number;
  tool: string;
  /** The start of its input. */
  input: string;
  state: "asking" | "running" | "completed" | "failed" | "terminated";
  ms: number;
  /** The end of each output stream of a running call. */
  output?: string[];
  /** The start of its error. */
  error?: string;
}

/** See src/session/call-list.h. */
export interface CallList {
  calls: ListedCall[];
  endedCount: number;
  omittedCount: number;
}

export type PiEvent =
  | { event: "warning"; message: string }
  | { event: "record"; record: object }
  | { event: "ended"; cellId: string; wake: boolean };
