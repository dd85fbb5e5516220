// Registers exec, wait and tool_search. Their texts and schemas come from the host.

import type { ExtensionAPI, ToolLoadout } from "@earendil-works/pi-coding-agent";
import type { ToolDeclarations } from "./protocol.ts";
import { execRenderers, waitRenderers } from "./render-cell.ts";
import { searchRenderers } from "./render-search.ts";
import type { SessionHolder } from "./session.ts";

const ANY_TEXT = String.raw`start: SOURCE
SOURCE: /[\s\S]+/`;

/** A call waits for its own MCP server. Only the resource tools need every server beforehand. */
function getReachableTools({ code }: Record<string, unknown>): "all" | string[] {
  return /_mcp_resource/.test(String(code)) ? "all" : [];
}

function isUnloaded(name: string, { registered, declared }: ToolLoadout): boolean {
  const hasName = (tool: { name: string }): boolean => tool.name === name;
  return registered.some(hasName) && !declared.some(hasName);
}

export function registerTools(
  pi: ExtensionAPI,
  declarations: ToolDeclarations,
  holder: SessionHolder,
): void {
  pi.registerTool({
    ...declarations.exec,
    ...execRenderers,
    label: "exec",
    exposure: "model-only",
    promptSnippet: "Run JavaScript that calls tools",
    constrainedSampling: { type: "grammar", variants: { openai_lark: ANY_TEXT } },
    reachesTools: getReachableTools,
    prepareLoadout: () => ({ hiddenDeclarations: holder.session?.host.hidden ?? [] }),
    directCallError: (name, { registered }) =>
      registered.some((tool) => tool.name === name)
        ? undefined
        : `Tool ${name} not found. Dynamic tools are called in exec, as tools.NAME(input).`,
    execute: (id, args, signal, onUpdate, ctx) =>
      holder.ensureSession(ctx).cells.exec(args as { code: string }, { id, ctx, signal, onUpdate }),
  });

  pi.registerTool({
    ...declarations.wait,
    ...waitRenderers,
    label: "wait",
    exposure: "model-only",
    execute: (id, args, signal, onUpdate, ctx) =>
      holder.ensureSession(ctx).cells.wait(args as object, { id, ctx, signal, onUpdate }),
  });

  // After a reload, Pi draws the transcript before registerToolSearch() runs.
  pi.registerToolRenderer((name, next) => (name === "tool_search" ? searchRenderers : next()));
}

/** Call this once Pi has loaded its extensions: see builtins.ts. */
export function registerToolSearch(
  pi: ExtensionAPI,
  declarations: ToolDeclarations,
  holder: SessionHolder,
): void {
  pi.registerTool({
    ...declarations.tool_search,
    label: "tool_search",
    executionMode: "sequential",
    reachesTools: () => "all",
    directCallError: (name, loadout) =>
      isUnloaded(name, loadout)
        ? `Tool ${name} is not loaded. If it is deferred, tool_search loads it.`
        : undefined,
    async execute(id, args, _signal, _onUpdate, ctx) {
      const { host, cells } = holder.ensureSession(ctx);
      // Pi's id of a nested call is `<parent id>/<n>`.
      const fromCell = cells.isCalling(id.replace(/\/\d+$/, ""), "tool_search");
      const { text, details } = await host.requestWithChanges("pi.search", {
        ...(args as object),
        fromCell,
      });
      return { content: [{ type: "text", text }], details, structuredContent: details as never };
    },
  });
}
