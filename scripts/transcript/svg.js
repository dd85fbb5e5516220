// Draws a terminal's screen, as `tmux capture-pane -e` prints it in 24-bit color, as an SVG.

const CELL = { width: 8.4, height: 19 };
const MARGIN = 14;
const DEFAULT_STYLE = { color: "#d4d4d4", background: undefined, bold: false };
const FONT = 'ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace';

const escapeXml = (text) => text.replace(/[<>&]/g, (char) => `&#${char.charCodeAt(0)};`);
const formatColor = (rgb) => `#${Buffer.from(rgb).toString("hex")}`;

function applySgrCodes(style, codes) {
  const next = { ...style };
  while (codes.length > 0) {
    const code = codes.shift();
    if (code === 0) Object.assign(next, DEFAULT_STYLE);
    else if (code === 1) next.bold = true;
    else if (code === 38) next.color = formatColor(codes.splice(0, 4).slice(1));
    else if (code === 48) next.background = formatColor(codes.splice(0, 4).slice(1));
    else if (code === 39) next.color = DEFAULT_STYLE.color;
    else if (code === 49) next.background = undefined;
  }
  return next;
}

/** Returns the rows of `screen`, each a list of `{ column, text, color, background, bold }`. */
export function parseScreen(screen) {
  let style = DEFAULT_STYLE;
  return screen.split("\n").map((line) => {
    let column = 0;
    return line.split("\x1b").flatMap((segment, index) => {
      const [, codes, text] = index === 0 ? [0, undefined, segment] : /^\[(.*?)m(.*)/.exec(segment);
      if (codes !== undefined) style = applySgrCodes(style, codes.split(";").map(Number));
      column += text.length;
      return text ? [{ column: column - text.length, text, ...style }] : [];
    });
  });
}

/** Each run has an explicit position and width, so that columns align in any monospaced font. */
function drawRun({ column, text, color, bold }, y) {
  const content = text.trim();
  const x = (column + text.indexOf(content)) * CELL.width;
  const position = `x="${x.toFixed(1)}" y="${y + 14}" textLength="${(content.length * CELL.width).toFixed(1)}"`;
  const weight = bold ? ' font-weight="bold"' : "";
  return content && `<text ${position} fill="${color}"${weight}>${escapeXml(content)}</text>`;
}

/** Pi paints a row's background from edge to edge. */
function drawRow(runs, y, width) {
  const fill = runs[0]?.background;
  const band = fill && `<rect y="${y}" width="${width}" height="${CELL.height}" fill="${fill}"/>`;
  return [band, ...runs.map((run) => drawRun(run, y))].join("");
}

export function drawScreen(rows, columns, title) {
  const contentWidth = Math.ceil(columns * CELL.width);
  const [width, height] = [contentWidth, rows.length * CELL.height].map(
    (size) => size + 2 * MARGIN,
  );
  const body = rows.map((runs, index) => drawRow(runs, index * CELL.height, contentWidth));

  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" xml:space="preserve">
<title>${escapeXml(title)}</title>
<style>text { font-family: ${FONT}; font-size: 14px; white-space: pre }</style>
<rect width="${width}" height="${height}" rx="8" fill="#18181e"/>
<g transform="translate(${MARGIN} ${MARGIN})" shape-rendering="crispEdges">
${body.filter(Boolean).join("\n")}
</g>
</svg>
`;
}
