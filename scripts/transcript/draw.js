// Redraws docs/transcript.svg from the real Pi, with the demo's tools and a scripted model.
// Run it after `make`, with `node scripts/transcript/draw.js`.

import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createExecStep, createPiOptions, createSearchStep } from "../../tests/pi/support.js";
import { root as checkout } from "../../tests/support/harness.js";
import { openPiTerminal } from "../../tests/support/pi-terminal.js";
import { drawScreen, parseScreen } from "./svg.js";

const COLUMNS = 96;
const QUESTION = "Which C files are the longest?";
const CELL = `const files = (await tools.find_files("*.c")).split("\\n");
const sizes = await Promise.all(files.map((file) => tools.count_lines(file)));
const ranked = files.map((file, i) => [Number(sizes[i]), file]).sort(([a], [b]) => b - a);
for (const [lines, file] of ranked.slice(0, 3)) text(\`\${lines}  \${file}\`);
text(\`out of \${files.length} files\`);`;

function createFinalMessage([, { text }]) {
  const [, lines, file] = /(\d+) {2}(\S+)/.exec(text);
  return { say: `The longest is \`${file}\`, with ${lines} lines that are not empty.` };
}

const root = mkdtempSync(join(tmpdir(), "toolcrib-transcript-"));
process.on("exit", () => rmSync(root, { recursive: true }));
cpSync(join(checkout, "scripts/demo/tools"), join(root, "agent/dynamic-tools"), {
  recursive: true,
});
cpSync(join(checkout, "src"), join(root, "project/src"), { recursive: true });

const steps = [
  createSearchStep("list files, count lines"),
  createExecStep(CELL),
  createFinalMessage,
];
const flags = ["--use-theme", "dark"];
const terminal = await openPiTerminal(
  createPiOptions({ root, fixtures: [], flags, steps, columns: COLUMNS }),
);
try {
  await terminal.waitForScreen(/\[Extensions\]/);
  await terminal.submitLine(QUESTION);
  await terminal.waitForScreen(/The longest is/);

  const rows = parseScreen(terminal.captureScreen({ styled: true }));
  const findRowIndex = (needle) =>
    rows.findIndex((runs) => runs.some(({ text }) => text.includes(needle)));
  const visibleRows = rows.slice(findRowIndex(QUESTION) - 1, findRowIndex("The longest is") + 1);
  const title = "Pi finds two command tools with tool_search and composes them in one exec cell";
  writeFileSync(join(checkout, "docs/transcript.svg"), drawScreen(visibleRows, COLUMNS, title));
} finally {
  await terminal.close();
}
