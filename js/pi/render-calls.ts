// The list of a cell's calls in the transcript.

import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { type Component, Text, truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";
import type { CallList, ListedCall } from "./protocol.ts";
import {
  createCachedComponent,
  escapeOutput,
  formatDuration,
  toSingleLine,
  type View,
} from "./terminal.ts";

const COLLAPSED_CALL_COUNT = 8;

/** The lines of output that the running calls share in a collapsed row. Each has at least one. */
const COLLAPSED_OUTPUT_LINES = 6;
const EXPANDED_OUTPUT_LINES = 20;
const INDENT = "    ";

const STATES: Record<ListedCall["state"], { icon: string; color: ThemeColor; label?: string }> = {
  asking: { icon: "?", color: "warning", label: "needs approval" },
  running: { icon: "…", color: "warning" },
  completed: { icon: "✓", color: "success" },
  failed: { icon: "✗", color: "error" },
  terminated: { icon: "⊘", color: "muted", label: "cancelled" },
};

const isRunning = ({ state }: ListedCall): boolean => state === "running" || state === "asking";

/** The oldest running calls take precedence over the newest ended ones. */
function selectCalls(calls: ListedCall[], count: number): ListedCall[] {
  const compareByIndex = (a: ListedCall, b: ListedCall): number => a.index - b.index;
  const ended = calls.filter((call) => !isRunning(call)).sort((a, b) => compareByIndex(b, a));
  return [...calls.filter(isRunning), ...ended].slice(0, count).sort(compareByIndex);
}

/** Of a line that a progress bar has overwritten, only the last version remains. */
function splitLines(text: string): string[] {
  return text
    .split("\n")
    .map((line) => escapeOutput(line.trimEnd().split("\r").at(-1) ?? ""))
    .filter((line) => line.trim() !== "");
}

/** Divides `lineCount` between stdout and stderr, whose relative order is unknown. */
function getOutputTail(streams: string[], lineCount: number): string[] {
  const [first = [], second = []] = streams.map(splitLines);
  const secondTail = second.slice(-Math.max(Math.ceil(lineCount / 2), lineCount - first.length));
  return [...first, ...secondTail].slice(-lineCount);
}

function drawHeading(call: ListedCall, theme: Theme, view: View, width: number): readonly string[] {
  const { icon, color, label } = STATES[call.state];
  const name = `${theme.fg(color, icon)} ${theme.fg("toolTitle", toSingleLine(call.tool))}`;
  const input = call.input && theme.fg("muted", ` ${toSingleLine(call.input)}`);
  const status = theme.fg("dim", ` · ${label ? `${label} · ` : ""}${formatDuration(call.ms)}`);

  if (view.expanded) return new Text(name + input + status, 0, 0).render(width);
  const start = truncateToWidth(name + input, Math.max(width - visibleWidth(status), 1), "…");
  return [truncateToWidth(start + status, width, "…")];
}

function formatOmission(list: CallList, shown: ListedCall[], theme: Theme, view: View): string[] {
  const hidden = list.calls.filter((call) => !shown.includes(call));
  const count = list.omittedCount + hidden.length;
  if (count === 0) return [];

  const text = theme.fg("muted", `… ${count} more call${count === 1 ? "" : "s"}`);
  const hint = `${theme.fg("muted", ",")} ${view.keyHint("app.tools.expand", "to expand")}`;
  return [hidden.length > 0 ? text + hint : text];
}

export function drawCallList(list: CallList, theme: Theme, view: View): Component {
  const shown = selectCalls(list.calls, view.expanded ? Infinity : COLLAPSED_CALL_COUNT);
  const streamingCount = shown.filter(({ output }) => output?.length).length;
  const outputLineCount = view.expanded
    ? EXPANDED_OUTPUT_LINES
    : Math.ceil(COLLAPSED_OUTPUT_LINES / Math.max(streamingCount, 1));

  return createCachedComponent((width) => {
    const fitLine = (line: string): string => truncateToWidth(line, width, "…");
    const drawDetail = (color: ThemeColor, lines: string[]): string[] =>
      lines.map((line) => fitLine(INDENT + theme.fg(color, line)));

    return [
      ...formatOmission(list, shown, theme, view).map(fitLine),
      ...shown.flatMap((call) => [
        ...drawHeading(call, theme, view, width),
        ...drawDetail("toolOutput", getOutputTail(call.output ?? [], outputLineCount)),
        ...drawDetail(
          "error",
          splitLines(call.error ?? "").slice(0, view.expanded ? undefined : 1),
        ),
      ]),
    ];
  });
}
