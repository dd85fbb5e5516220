// Measures the termination latency of each kind of unbounded script.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { makeAgentDir, openCrib } from "./support/crib.js";
import { rounds } from "./support/options.js";
import { printTable } from "./support/table.js";
import { computeMedian, measureDuration } from "./support/timing.js";

const ROUNDS = rounds ?? 5;

const runaways = {
  "An endless loop": "for (;;);",
  "An endless chain of promises": "for (;;) await 0;",
  "A regex that backtracks": 'for (;;) /(x+)+y/.test("x".repeat(22));',
  "Holding 500 MB": "const kept = new Uint8Array(5e8).fill(1); for (;;);",
  "Calling a command without end": 'for (;;) await tools.nap("0");',
  "2,000 commands running or queued":
    'await Promise.all(Array.from({ length: 2000 }, () => tools.nap("99")));',
  "90,000 commands running or queued":
    'await Promise.all(Array.from({ length: 90000 }, () => tools.nap("99")));',
  "900,000 unread items of output": 'for (let i = 0; i < 9e5; i++) text("y"); for (;;);',
};

const crib = await openCrib(makeAgentDir({ nap: { command: "sleep" } }));
const rows = [];
for (const [title, code] of Object.entries(runaways)) {
  const samples = [];
  while (samples.length < ROUNDS) {
    const { cellId } = await crib.exec(`yield_control(); ${code}`);
    await sleep(1000);
    const { ms, value } = await measureDuration(() => crib.wait(cellId, { terminate: true }));
    assert.equal(value.status, "terminated", value.error);
    samples.push(ms);
  }
  rows.push([title, computeMedian(samples), Math.max(...samples)]);
}
await crib.close();

printTable(
  "Terminating a busy cell",
  `Milliseconds from the request to the reply, in ${ROUNDS} runs, a second into the cell.`,
  ["Cell", "Median", "Longest"],
  rows,
);
