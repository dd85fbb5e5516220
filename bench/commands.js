// Measures command tools: spawning, compared with Node's spawn(), and discovery before each cell.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { getOutputText, makeAgentDir, openCrib, PRAGMA } from "./support/crib.js";
import { rounds, selectCases } from "./support/options.js";
import { formatRatio, printTable } from "./support/table.js";
import { compareMs } from "./support/timing.js";
import { generateCatalog } from "./workloads/data.js";

const COUNT = 50;

/** Spawns the command with the spawn() options of pi-dynamic-tools. */
async function spawnEcho(input) {
  const child = spawn("/bin/echo", [input], { detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const [output] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  return output.trim();
}

// Node calls these functions directly, and a cell receives their source text.
const patterns = {
  "in turn": async (echo, count) => {
    const outputs = [];
    while (outputs.length < count) outputs.push(await echo("hi"));
    return outputs;
  },
  "at once": (echo, count) => Promise.all(Array.from({ length: count }, () => echo("hi"))),
};

async function measureSpawning() {
  const crib = await openCrib(makeAgentDir({ echo: { command: "/bin/echo" } }));
  const checkOutput = (output) => assert.equal(output.replace(/\s/g, ""), "hi".repeat(COUNT));
  const rows = [];

  // Node's spawn() slows as the process's memory grows, and an agent's process is large.
  for (const mib of [0, 256]) {
    globalThis.ballast = Buffer.alloc(mib * 1024 * 1024, 1);
    for (const [pattern, run] of Object.entries(patterns)) {
      const code = `${PRAGMA}text((await (${run})(tools.echo, ${COUNT})).join(""))`;
      const contenders = {
        cell: async () => getOutputText(await crib.exec(code)),
        node: async () => (await run(spawnEcho, COUNT)).join(""),
      };
      const { cell, node } = await compareMs(contenders, {
        rounds: rounds ?? 7,
        check: checkOutput,
      });
      const title = `${COUNT} ${pattern}${mib > 0 ? `, Node holding ${mib} MiB` : ""}`;
      rows.push([title, cell / COUNT, node / COUNT, formatRatio(node / cell)]);
    }
  }
  globalThis.ballast = undefined;
  await crib.close();

  const header = ["Commands", "toolcrib", "Node's spawn", "Node / toolcrib"];
  printTable("Running a command", "Median milliseconds for each `/bin/echo`.", header, rows);
}

async function measureDiscovery() {
  const cribs = new Map();
  for (const count of [0, 100, 1000, 20_000]) {
    const crib = await openCrib(makeAgentDir(generateCatalog(count, { command: "/bin/echo" })));
    assert.equal(getOutputText(await crib.exec("text(ALL_TOOLS.length)")), String(count));
    cribs.set(count, crib);
  }

  const cells = Object.fromEntries(
    [...cribs].map(([count, crib]) => [count, () => crib.exec(";")]),
  );
  const checkOutput = (reply) => assert.equal(reply.status, "completed");
  const ms = await compareMs(cells, {
    rounds: rounds ?? 101,
    warmups: 10,
    pauseMs: 5,
    check: checkOutput,
  });
  for (const crib of cribs.values()) await crib.close();

  printTable(
    "Unchanged TOML files",
    "Median milliseconds for an empty cell, before which the definitions are checked for changes.",
    ["Files", "Empty cell", "More than with none"],
    [...cribs.keys()].map((count) => [count, ms[count], ms[count] - ms[0]]),
  );
}

for (const measure of selectCases({ spawning: measureSpawning, discovery: measureDiscovery }))
  await measure();
