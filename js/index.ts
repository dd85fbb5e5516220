export type {
  Crib,
  ExecOptions,
  Item,
  Match,
  OpenOptions,
  Reply,
  Tool,
  WaitOptions,
} from "./client.ts";
export { open } from "./client.ts";
export type { ApprovalScope, CallContext, Question } from "./connection.ts";
export type {
  ToolSearchDetails,
  ToolSearchOutcome,
  ToolSearchRankedMatch,
  ToolSearchResult,
  ToolSearchScope,
} from "./tool-search.ts";
export { createToolSearchResult } from "./tool-search.ts";
