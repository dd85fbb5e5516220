// Measures the gateway: startup from cached tool lists, calls against the SDK, and prompt size.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { CONNECTION_MODES, startServer } from "../tests/gateway/support.js";
import {
  connectTo,
  createInitializeRequest,
  createLegacyRequest,
  createReferenceServerEntry,
  LEGACY,
} from "../tests/server/support.js";
import { binary, makeAgentDir, PRAGMA } from "./support/crib.js";
import { frontends } from "./support/frontends.js";
import { rounds, selectCases } from "./support/options.js";
import { listProcessTree } from "./support/proc.js";
import { formatNumber, formatRatio, printTable } from "./support/table.js";
import { compareMs, computeMedian, computeQuantile, computeSum } from "./support/timing.js";

process.removeAllListeners("warning"); // the SDK piles up listeners, and Node warns of each

const REFERENCE = {
  filesystem: createReferenceServerEntry("filesystem", ["."]),
  memory: createReferenceServerEntry("memory"),
  everything: createReferenceServerEntry("everything"),
};

/** Creates an agent directory with the given servers, whose `count` tools are cached. */
function createCachedAgentDir(mcpServers) {
  const agentDir = makeAgentDir();
  writeFileSync(join(agentDir, "mcp.json"), JSON.stringify({ mcpServers }));
  const listed = execFileSync(binary, ["list", "--json", "--agent-dir", agentDir], {
    cwd: agentDir,
  });
  return { agentDir, count: JSON.parse(listed).length };
}

const LISTS = ["tools", "prompts", "resources"];

async function timeFirstLists(agentDir) {
  const start = performance.now();
  const child = spawn(binary, ["mcp", "--agent-dir", agentDir], { cwd: agentDir });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function sendRequest(message) {
    child.stdin.write(`${JSON.stringify(message)}\n`);
    return JSON.parse((await lines.next()).value).result;
  }
  await sendRequest(createInitializeRequest());
  const ms = { initialize: performance.now() - start };
  for (const key of LISTS) {
    const requestStart = performance.now();
    const result = await sendRequest(createLegacyRequest(`${key}/list`));
    ms[key] = performance.now() - requestStart;
    assert.ok(result[key].length >= 3, key);
  }

  const found = await sendRequest(
    createLegacyRequest("tools/call", { name: "tool_search", arguments: { query: "sum" } }),
  );
  assert.match(found.content[0].text, /get_sum/);
  const isServer = (pid) => !readFileSync(`/proc/${pid}/comm`, "utf8").startsWith("toolcrib");
  const started = listProcessTree(child.pid).filter(isServer).length;
  await once(child.kill() && child, "close");
  return { ms, started };
}

async function measureStartup() {
  const entries = Object.values(REFERENCE);
  const { agentDir, count } = createCachedAgentDir(
    Object.fromEntries(Array.from({ length: 20 }, (_, i) => [`s${i}`, entries[i % 3]])),
  );
  const runs = [];
  while (runs.length < (rounds ?? 21)) runs.push(await timeFirstLists(agentDir));
  const startedCount = computeSum(runs.map((run) => run.started));
  printTable(
    "The gateway's start",
    `Milliseconds for the first request of each kind, with 20 servers and their ${count} tools in the ` +
      "cache. `initialize` is timed from spawning `toolcrib mcp`. Started servers are counted after " +
      "all of these and a search.",
    ["Request", "Median", "90th percentile", "Servers started"],
    ["initialize", ...LISTS].map((key) => {
      const ms = runs.map((run) => run.ms[key]);
      const method = LISTS.includes(key) ? `${key}/list` : key;
      return [`\`${method}\``, computeMedian(ms), computeQuantile(ms, 0.9), startedCount];
    }),
  );
}

// Node calls these functions directly, and a cell receives their source text.
const patterns = {
  "in turn": async (echo, count) => {
    const results = [];
    while (results.length < count) results.push(await echo({ message: "hi" }));
    return results;
  },
  "at once": (echo, count) =>
    Promise.all(Array.from({ length: count }, () => echo({ message: "hi" }))),
};
const countEchoes = (results) =>
  results.filter(({ content }) => /echo/i.test(content[0].text)).length;

async function compareCalls(title, era, entry, loads) {
  const gateway = await frontends["MCP stdio"](createCachedAgentDir({ up: entry }).agentDir);
  const client = await connectTo({ ...entry, stderr: "ignore" }, era);
  const echo = (input) => client.callTool({ name: "echo", arguments: input });
  const rows = [];
  for (const [count, pattern] of loads) {
    const run = patterns[pattern];
    const code = `${PRAGMA}text((${countEchoes})(await (${run})(tools.mcp__up__echo, ${count})))`;
    const { cell, sdk } = await compareMs(
      {
        cell: async () => Number((await gateway.exec(code)).split("\n")[1]),
        sdk: async () => countEchoes(await run(echo, count)),
      },
      {
        rounds: rounds ?? (entry.url || count > 1000 ? 3 : 9),
        check: (done) => assert.equal(done, count),
      },
    );
    rows.push([`${title}: ${formatNumber(count)} ${pattern}`, cell, sdk, formatRatio(sdk / cell)]);
  }
  await Promise.all([gateway.close(), client.close()]);
  return rows;
}

function printCalls(title, rows) {
  printTable(
    title,
    "Median milliseconds for calls of `echo`: from one cell, with its `exec` over MCP, and straight " +
      "from the official SDK's client.",
    ["Server", "Cell", "SDK client", "SDK / cell"],
    rows,
  );
}

async function measureCalls() {
  const loads = [1000, 10000].flatMap((count) => Object.keys(patterns).map((how) => [count, how]));
  printCalls(
    "Upstream calls",
    await compareCalls("server-everything", LEGACY, REFERENCE.everything, loads),
  );
}

async function measureTransports() {
  const rows = [];
  for (const { name, ...way } of CONNECTION_MODES) {
    const server = await startServer({ after() {} }, { script: "sdk-server.js", ...way });
    try {
      rows.push(...(await compareCalls(name, way.era, server.entry, [[1000, "in turn"]])));
    } finally {
      await server.stopProcess?.();
    }
  }
  printCalls("Upstream calls in each era and transport", rows);
}

async function measurePromptSizes() {
  async function measurePrompt(entry) {
    const client = await connectTo({ ...entry, stderr: "ignore" }, LEGACY);
    const { tools } = await client.listTools();
    await client.close();
    const shown = tools.map(({ name, description, inputSchema }) => ({
      name,
      description,
      inputSchema,
    }));
    return [tools.length, Buffer.byteLength(JSON.stringify(shown))];
  }
  const rows = [];
  for (const [name, entry] of Object.entries(REFERENCE)) {
    rows.push([`server-${name}`, ...(await measurePrompt(entry))]);
  }
  const all = [1, 2].map((column) => computeSum(rows.map((row) => row[column])));
  const args = ["mcp", "--agent-dir", createCachedAgentDir(REFERENCE).agentDir];
  const ours = await measurePrompt({ command: binary, args });
  printTable(
    "The prompt",
    "The names, descriptions and input schemas that a client gives its model, as JSON.",
    ["Listed", "Tools", "Bytes"],
    [
      ...rows,
      ["All three", ...all],
      ["toolcrib in front of them", ...ours],
      ["Saved", all[0] - ours[0], all[1] - ours[1]],
    ],
  );
}

const cases = {
  start: measureStartup,
  calls: measureCalls,
  transports: measureTransports,
  prompt: measurePromptSizes,
};
for (const measure of selectCases(cases)) await measure();
