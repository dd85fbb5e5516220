// exec, wait and the end of a cell in the transcript.

import {
  highlightCode,
  type MessageRenderer,
  type Theme,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { Box, type Component, Container, Spacer, Text } from "@earendil-works/pi-tui";
import type { CellDetails, CellResult } from "./cell-result.ts";
import type { LiveCell } from "./protocol.ts";
import { drawCallList } from "./render-calls.ts";
import {
  colorLines,
  createExcerpt,
  createRow,
  escapeControls,
  escapeOutput,
  formatDuration,
  toSingleLine,
  type View,
} from "./terminal.ts";

const MAX_CODE_LENGTH = 60;
const CODE = { rows: 8, keep: "start" } as const;
const PARTS = {
  output: { color: "toolOutput", rows: 5, keep: "end" },
  error: { color: "error", rows: 6, keep: "start" },
  notes: { color: "dim", rows: 2, keep: "start" },
} as const;

/** Pi renders a call before its result, so the title reads the result's details from this state. */
interface RowState {
  details?: CellDetails;
}

type CellTool = ToolDefinition<object, CellDetails | undefined, RowState>;
type Renderers = Required<Pick<CellTool, "renderCall" | "renderResult">>;

function stackComponents(parts: Component[]): Component {
  const container = new Container();
  for (const part of parts) container.addChild(part);
  return container;
}

export function describeLiveCell({ ageMs, tools, code }: LiveCell): string {
  const activity = tools.length > 0 ? `in ${tools.join(", ")}` : code.slice(0, MAX_CODE_LENGTH);
  return toSingleLine(`${formatDuration(ageMs)} · ${activity}`);
}

/** A classification can cost a fraction of a cent. */
const formatCost = (dollars: number): string =>
  `$${dollars.toFixed(Math.max(2, 1 - Math.floor(Math.log10(dollars))))}`;

function formatTitle(
  theme: Theme,
  heading: string,
  details?: CellDetails,
  durationMs?: number,
): string {
  const ms = durationMs ?? details?.elapsedMs;
  const parts = [theme.fg("toolTitle", theme.bold(toSingleLine(heading)))];
  if (details?.tools?.length)
    parts.push(theme.fg("accent", toSingleLine(details.tools.join(", "))));
  if (ms !== undefined) parts.push(theme.fg("dim", formatDuration(ms)));
  if (details?.modelCost) parts.push(theme.fg("dim", formatCost(details.modelCost)));
  return parts.join(theme.fg("dim", " · "));
}

/** Splits the items of a reply into sections, and omits the status line. */
function splitReply({ content, details }: CellResult): Record<keyof typeof PARTS, string[]> {
  const texts = content.map((item) => (item.type === "text" ? item.text : `[${item.mimeType}]`));
  if (details?.notification) return { output: texts, error: [], notes: [] };
  // An error from Pi itself has no details.
  if (details?.outputEnd === undefined) return { output: [], error: texts, notes: [] };

  const notes = texts.slice(details.outputEnd);
  const error = notes.splice(0, details.failed ? 1 : 0);
  return {
    output: texts.slice(1, details.outputEnd),
    error: error.map((text) => text.replace(/^Script error:\n/, "")),
    notes,
  };
}

function drawReply(result: CellResult, theme: Theme, view: View): Component[] {
  const { callList } = result.details ?? {};
  const calls = callList?.calls.length ? [new Spacer(1), drawCallList(callList, theme, view)] : [];
  const parts = Object.entries(splitReply(result)).flatMap(([part, texts]) => {
    const { color, ...layout } = PARTS[part as keyof typeof PARTS];
    const text = escapeOutput(texts.join("\n")).trimEnd();
    return text
      ? [new Spacer(1), createExcerpt(colorLines(theme, color, text), layout, theme, view)]
      : [];
  });
  return [...calls, ...parts];
}

const renderResult: Renderers["renderResult"] = (result, _options, theme, context) => {
  context.state.details = result.details;
  return stackComponents(drawReply(result, theme, context));
};

function drawSource(args: object | undefined, theme: Theme, view: View): Component[] {
  const { code, inputs } = (args ?? {}) as { code?: unknown; inputs?: unknown };
  const lines =
    typeof code === "string" ? highlightCode(escapeControls(code).trim(), "javascript") : [];

  for (const [name, text] of Object.entries(typeof inputs === "object" ? (inputs ?? {}) : {})) {
    lines.push(theme.fg("muted", `inputs.${toSingleLine(name)}:`));
    lines.push(
      colorLines(theme, "toolOutput", escapeControls(String(text)).trimEnd().replace(/^/gm, "  ")),
    );
  }
  return lines.length > 0 ? [createExcerpt(lines.join("\n"), CODE, theme, view)] : [];
}

function getExecHeading(details: CellDetails | undefined, isError: boolean): string {
  if (details?.status === "yielded") return `Started code cell #${details.cellId}`;
  if (details?.status === "terminated") return "Stopped code";
  if (isError) return "Code failed";
  return details?.status === "result" ? "Ran code" : "Running code";
}

function getCellHeading(id: unknown, details: CellDetails | undefined): string {
  const cell = `cell #${typeof id === "string" ? id : ""}`;
  if (details?.status === undefined) return `Waiting for code ${cell}`;
  if (details.status === "yielded") return `Code ${cell} is still running`;
  if (details.status === "terminated") return `Code ${cell} was stopped`;
  return `Code ${cell} ${details.failed ? "failed" : "finished"}`;
}

export const execRenderers: Renderers = {
  renderCall(args, theme, context) {
    const { state, isError, durationMs } = context;
    return stackComponents([
      createRow(() =>
        formatTitle(theme, getExecHeading(state.details, isError), state.details, durationMs),
      ),
      ...drawSource(args as object, theme, context),
    ]);
  },
  renderResult,
};

export const waitRenderers: Renderers = {
  renderCall(args, theme, { state, durationMs }) {
    const id = (args as { cell_id?: unknown } | undefined)?.cell_id;
    return createRow(() =>
      formatTitle(theme, getCellHeading(id, state.details), state.details, durationMs),
    );
  },
  renderResult,
};

export const renderCompletion: MessageRenderer<CellDetails> = (
  { content, details },
  view,
  theme,
) => {
  if (typeof content === "string")
    return new Text(colorLines(theme, "warning", escapeControls(content)), view.outputPad, 0);

  const reply = content.map((item) =>
    item.type === "text" ? { ...item, text: item.text.replace(/\n$/, "") } : item,
  );
  const background = details?.failed ? "toolErrorBg" : "toolSuccessBg";
  const box = new Box(view.outputPad, 1, (text) => theme.bg(background, text));
  box.addChild(
    createRow(() => formatTitle(theme, getCellHeading(details?.cellId, details), details)),
  );
  box.addChild(stackComponents(drawReply({ content: reply, details }, theme, view)));
  return box;
};
