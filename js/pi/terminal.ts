// Escapes and lays out text from scripts, tools and models for the terminal.

import {
  type ExtensionContext,
  type KeybindingHints,
  type Theme,
  type ThemeColor,
  truncateToVisualLines,
} from "@earendil-works/pi-coding-agent";
import { type Component, Text, truncateToWidth } from "@earendil-works/pi-tui";

/** Control characters except the line feed, and bidirectional controls. */
const UNPRINTABLE = /(?!\n)[\p{Cc}\p{Bidi_Control}]/gu;

// biome-ignore lint/suspicious/noControlCharactersInRegex: the pattern matches escape sequences
const COLOR_CODE = /\x1b\[[\d;:]*[mK]/g;

/** Replaces each control character in `text` with a visible escape, so that it cannot hide text. */
export function escapeControls(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replaceAll("\t", "   ")
    .replace(UNPRINTABLE, (char) => `\\u{${char.charCodeAt(0).toString(16)}}`);
}

/** Also removes color codes, which are common in a program's output. */
export function escapeOutput(text: string): string {
  return escapeControls(text.replace(COLOR_CODE, ""));
}

export function toSingleLine(text: string): string {
  return escapeControls(text.trim().replace(/\s+/g, " "));
}

/** Colors each line separately, so that any subset of the lines can be shown. */
export function colorLines(theme: Theme, color: ThemeColor, text: string): string {
  return text.replace(/.+/g, (line) => theme.fg(color, line));
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.max(1, Math.round(ms))} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

/** Shows `message` to the user, on stderr if Pi has no UI. */
export function showMessage(
  ctx: ExtensionContext,
  message: string,
  level: "info" | "warning",
): void {
  if (ctx.hasUI) ctx.ui.notify(escapeControls(message), level);
  else console.error(escapeControls(message));
}

export function reportWarning(ctx: ExtensionContext, warning: string): void {
  showMessage(ctx, `toolcrib: ${warning}`, "warning");
}

export interface View extends KeybindingHints {
  expanded: boolean;
}

/** Caches the lines for the last width, because Pi renders the transcript on every frame. */
export function createCachedComponent(draw: (width: number) => readonly string[]): Component {
  let last: { width: number; lines: readonly string[] } | undefined;
  return {
    render(width) {
      if (last?.width !== width) last = { width, lines: draw(width) };
      return last.lines;
    },
    invalidate() {
      last = undefined;
    },
  };
}

/** One row, truncated to the terminal width. `styled` is called on the first render. */
export function createRow(styled: () => string): Component {
  return createCachedComponent((width) => [truncateToWidth(styled(), width, "…")]);
}

/** Styled text in full, or if the view is collapsed, `rows` rows from its start or end. */
export function createExcerpt(
  styled: string,
  { rows, keep }: { rows: number; keep: "start" | "end" },
  theme: Theme,
  view: View,
): Component {
  if (view.expanded) return new Text(styled, 0, 0);

  return createCachedComponent((width) => {
    const { visualLines, skippedCount } = truncateToVisualLines(styled, rows, width, 0, keep);
    if (skippedCount === 0) return visualLines;
    // The hint would also take one row.
    if (skippedCount === 1) return new Text(styled, 0, 0).render(width);

    const lines = `${skippedCount} ${keep === "end" ? "earlier" : "more"} lines`;
    const key = view.keyHint("app.tools.expand", "to expand");
    const hint = truncateToWidth(`${theme.fg("muted", `… ${lines},`)} ${key}`, width, "…");
    return keep === "end" ? [hint, ...visualLines] : [...visualLines, hint];
  });
}
