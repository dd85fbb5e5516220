// The README's chart: a bar for each workload's speed-up. It has its own background, so that it is
// legible in light and dark themes.
import { formatNumber, formatRatio } from "./table.js";

const WIDTH = 760;
const ROW = 24;
const TOP = 84;
const BAR_LEFT = 236;
const BAR_ROOM = 290;
const COLUMNS = [650, 736];

const STYLE = `
  text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
  .card { fill: #ffffff; stroke: #d1d9e0 } .bar { fill: #2f81f7 } .behind { fill: #d4760a }
  .note { fill: #59636e } .strong { font-weight: 600 } .title { font-size: 16px }
  line { stroke: #59636e; stroke-dasharray: 3 3 }
  @media (prefers-color-scheme: dark) {
    text { fill: #f0f6fc } .card { fill: #0d1117; stroke: #3d444d }
    .note { fill: #9198a1 } line { stroke: #9198a1 }
  }`;

const drawText = (x, y, anchor, classes, content) =>
  `<text x="${x.toFixed(1)}" y="${y}" text-anchor="${anchor}" class="${classes}">${content}</text>`;

/** `rows` are `{ title, ours, theirs }`, in milliseconds; `mean` is that of their ratios. */
export function drawChart(rows, mean) {
  const title = `toolcrib against the fastest peer on each workload: ${formatRatio(mean)} overall`;
  const sorted = rows
    .map((row) => ({ ...row, ratio: row.theirs / row.ours }))
    .sort((a, b) => b.ratio - a.ratio);
  const unit = BAR_ROOM / Math.max(sorted[0].ratio, 1);
  const bottom = TOP + rows.length * ROW;
  const height = bottom + 32;

  const bars = sorted.flatMap(({ title, ours, theirs, ratio }, i) => {
    const y = TOP + i * ROW;
    const shape = `x="${BAR_LEFT}" y="${y + 4}" width="${(ratio * unit).toFixed(1)}" height="16"`;
    return [
      drawText(BAR_LEFT - 10, y + 17, "end", "", title),
      `<rect ${shape} rx="2" class="${ratio < 1 ? "behind" : "bar"}"/>`,
      drawText(
        BAR_LEFT + Math.max(ratio, 1) * unit + 6,
        y + 17,
        "start",
        "strong",
        formatRatio(ratio),
      ),
      drawText(COLUMNS[0], y + 17, "end", "", formatNumber(ours)),
      drawText(COLUMNS[1], y + 17, "end", "note", formatNumber(theirs)),
    ];
  });

  const level = (BAR_LEFT + unit).toFixed(1);
  const method = "Peers: Pi's codemode and Codex's V8 host. Warm cells, medians; longer is faster.";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" role="img">`,
    `<title>${title}</title>`,
    `<style>${STYLE}\n</style>`,
    `<rect x="0.5" y="0.5" width="${WIDTH - 1}" height="${height - 1}" rx="6" class="card"/>`,
    drawText(24, 32, "start", "strong title", title),
    drawText(24, 52, "start", "note", method),
    drawText(COLUMNS[0], TOP - 4, "end", "strong", "toolcrib, ms"),
    drawText(COLUMNS[1], TOP - 4, "end", "strong note", "peer, ms"),
    ...bars,
    `<line x1="${level}" x2="${level}" y1="${TOP}" y2="${bottom + 4}"/>`,
    drawText(BAR_LEFT + unit, bottom + 19, "middle", "note", "as fast as the peer"),
    "</svg>\n",
  ].join("\n");
}
