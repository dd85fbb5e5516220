// tool_search in the transcript.

import type { Theme, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { ToolSearchDetails, ToolSearchRankedMatch } from "../tool-search.ts";
import { colorLines, createExcerpt, createRow, escapeControls, toSingleLine } from "./terminal.ts";

type SearchTool = ToolDefinition<object, Partial<ToolSearchDetails> | undefined>;

function formatNames(heading: string, names: string[], theme: Theme): string[] {
  if (names.length === 0) return [];
  const list = names.map((name) => theme.fg("accent", toSingleLine(name))).join(", ");
  return [`${theme.fg("toolOutput", heading)} ${list}`];
}

function formatLoadedTool({ name, description }: ToolSearchRankedMatch, theme: Theme): string {
  const indented = escapeControls(description).trim().replace(/^/gm, "    ");
  return `  ${theme.fg("accent", toSingleLine(name))}\n${colorLines(theme, "toolOutput", indented)}`;
}

export const searchRenderers: Required<Pick<SearchTool, "renderCall" | "renderResult">> = {
  renderCall(args, theme) {
    const query = toSingleLine(String((args as { query?: unknown } | undefined)?.query ?? ""));
    return createRow(
      () => `${theme.fg("toolTitle", theme.bold("Tool search"))} ${theme.fg("accent", query)}`,
    );
  },

  renderResult({ content, details }, { expanded }, theme, context) {
    const text = content.map((item) => (item.type === "text" ? item.text : "")).join("\n");
    const reply = colorLines(theme, context.isError ? "error" : "toolOutput", escapeControls(text));
    const loaded = details?.rankedMatches ?? [];
    const loadedNames = loaded.map(({ name }) => name);
    const lines = expanded
      ? [
          reply,
          ...(loaded.length > 0 ? ["", theme.fg("toolOutput", "Loaded:")] : []),
          ...loaded.map((match) => formatLoadedTool(match, theme)),
        ]
      : [
          ...formatNames("Loaded:", loadedNames, theme),
          ...formatNames("Callable in exec:", details?.cellTools ?? [], theme),
        ];
    return createExcerpt(lines.join("\n") || reply, { rows: 5, keep: "start" }, theme, context);
  },
};
