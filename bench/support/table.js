// Markdown for the benchmarks' reports.

/** Formats a number with three significant digits, or with every digit if it has more. */
export function formatNumber(value) {
  if (Number.isInteger(value) || Math.abs(value) >= 99.95) {
    return Math.round(value).toLocaleString("en-US");
  }
  return value.toPrecision(3);
}

/** Formats a ratio, such as "2.4x". */
export const formatRatio = (ratio) => `${ratio.toFixed(ratio < 10 ? 1 : 0)}x`;

/**
 * Formats a table, with formatNumber() for numbers. All columns but the first are right-aligned.
 */
export function formatTable(header, rows) {
  const formatCell = (cell) => (typeof cell === "number" ? formatNumber(cell) : (cell ?? ""));
  const lines = [header, ...rows].map((row) => header.map((_, column) => formatCell(row[column])));
  const widths = header.map((_, column) => Math.max(3, ...lines.map((row) => row[column].length)));
  const padCell = (cell, column) => cell[column === 0 ? "padEnd" : "padStart"](widths[column]);
  const rule = widths.map((width, column) => (column === 0 ? "-" : ":").padStart(width, "-"));
  return [lines[0], rule, ...lines.slice(1)]
    .map((row) => `| ${row.map(padCell).join(" | ")} |`)
    .join("\n");
}

/** Prints a heading, a sentence on the method, and a table. */
export function printTable(title, method, header, rows) {
  console.log(`### ${title}\n\n${method}\n\n${formatTable(header, rows)}\n`);
}
