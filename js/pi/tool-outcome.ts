// The outcome of a call through Pi, and the value that a cell receives for it.

import type { AgentToolResult } from "@earendil-works/pi-coding-agent";

export interface ToolOutcome {
  result: AgentToolResult<unknown>;
  isError: boolean;
}

/** Runs one tool through Pi, with its hooks. */
export type ExecuteTool<Input> = (input: Input) => Promise<ToolOutcome>;

export function getResultText({ content }: AgentToolResult<unknown>): string {
  return content.flatMap((item) => (item.type === "text" ? [item.text] : [])).join("\n");
}

export function createTextOutcome(text: string): ToolOutcome {
  return { result: { content: [{ type: "text", text }], details: undefined }, isError: false };
}

/** Removes the paragraph that Pi appends to a truncated `text`. */
export function removeNotice(text: string): string {
  const index = text.lastIndexOf("\n\n[");
  return index < 0 ? text : text.slice(0, index);
}

export function toValue(result: AgentToolResult<unknown>): unknown {
  const { structuredContent, content, details } = result;
  if (structuredContent !== undefined) return structuredContent;
  return content.some(({ type }) => type === "image")
    ? { content, details }
    : getResultText(result);
}

/** Returns a CallToolResult with `isError`, which the host rejects, or else the declared output. */
export function toFailureValue(
  name: string,
  { structuredContent, content }: AgentToolResult<unknown>,
  hasOutputSchema: boolean,
): unknown {
  // The structuredContent of an MCP tool is the server's whole CallToolResult, never truncated.
  if (name.startsWith("mcp__")) {
    return { content, ...(structuredContent as object | undefined), isError: true };
  }
  // A declared output describes failures too, as bash's `exit_code` does.
  if (hasOutputSchema && structuredContent !== undefined) return structuredContent;
  return { content, structuredContent, isError: true };
}
