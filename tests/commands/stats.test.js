// `toolcrib stats`, and the usage log that each process appends to.
import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createReferenceServerEntry } from "../server/support.js";
import { createWorkspace, defineShellTool, runCli, writeFiles } from "../support/harness.js";

function createFixture(t, agentFiles) {
  const workspace = createWorkspace(t, {
    agentFiles: {
      "dynamic-tools/big.toml": defineShellTool('printf "%05000d" "$1"'),
      "dynamic-tools/broken.toml": defineShellTool("exit 3"),
      ...agentFiles,
    },
  });
  const env = { XDG_STATE_HOME: workspace.dir, XDG_CACHE_HOME: workspace.dir };
  const runCommand = (...args) => runCli(args, { ...workspace, env });
  return {
    runCommand,
    directory: join(workspace.dir, "toolcrib/stats"),
    readStats: async (...args) => JSON.parse((await runCommand("stats", "--json", ...args)).stdout),
  };
}

const formatLine = (cells) => `${JSON.stringify({ version: 1, cells, tools: {} })}\n`;
const formatDate = (daysAgo) => new Date(Date.now() - daysAgo * 864e5).toLocaleDateString("sv");

test("it counts cells, calls and bytes by tool and server, and stores no data", async (t) => {
  const mcpServers = { memory: createReferenceServerEntry("memory") };
  const { runCommand, readStats, directory } = createFixture(t, { "mcp.json": { mcpServers } });
  await runCommand("exec", "-e", "text((await tools.big(86753)).length + ' private-output')");
  await runCommand("exec", "-e", "await tools.mcp__memory__read_graph({}); await tools.broken()");

  const stats = await readStats();
  assert.deepEqual([stats.cells, stats.failed_cells, stats.calls, stats.failures], [2, 1, 3, 1]);
  assert.equal(stats.tools.find(({ name }) => name === "big").result_bytes, 5000);
  assert.ok(stats.reply_bytes > 19 && stats.reply_bytes < stats.result_bytes / 4);
  assert.deepEqual(
    stats.servers.map(({ name, calls }) => [name, calls]),
    [["mcp__memory", 1]],
  );
  assert.match(
    (await runCommand("stats")).stdout,
    /Cells: 2 \(1 failed\).*results +5\.\d kB +█{30}\n +replies .* █{1,7}\n.* 5\.0 kB +big\n/s,
  );

  const path = join(directory, `${formatDate(0)}.jsonl`);
  assert.doesNotMatch(readFileSync(path, "utf8"), /86753"|private-output|length/);
  assert.equal(statSync(path).mode & 0o777, 0o600);
});

test("concurrent processes lose no count, also while a large file is compacted", async (t) => {
  const { runCommand, readStats, directory } = createFixture(t);
  const name = `${formatDate(0)}.jsonl`;
  writeFiles(directory, { [name]: formatLine(1).repeat(40_000) });

  await Promise.all(
    Array.from({ length: 8 }, () => runCommand("exec", "-e", "await tools.big(1)")),
  );
  const { cells, calls } = await readStats();
  assert.deepEqual([cells, calls], [40_008, 8]);
  assert.ok(statSync(join(directory, name)).size < 10_000);
});

test("--since selects days, old files expire, and a damaged line is reported", async (t) => {
  const { runCommand, readStats, directory } = createFixture(t);
  const [expired, recent] = [100, 3].map((daysAgo) => `${formatDate(daysAgo)}.jsonl`);
  writeFiles(directory, { [expired]: formatLine(100), [recent]: formatLine(10) });
  await runCommand("exec", "-e", "text(1)");

  assert.ok(!readdirSync(directory).includes(expired));
  for (const [since, expected] of [
    ["today", 1],
    ["2d", 1],
    ["1w", 11],
    [formatDate(3), 11],
  ]) {
    assert.equal((await readStats("--since", since)).cells, expected, since);
  }
  assert.equal((await runCommand("stats", "--since", "soon")).code, 2);

  appendFileSync(join(directory, recent), '{"version":1,"cel');
  const { stdout, stderr } = await runCommand("stats", "--json");
  assert.equal(JSON.parse(stdout).cells, 11);
  assert.match(stderr, /not fully counted: a line is damaged/);
});

test("recording can be turned off", async (t) => {
  const { runCommand, readStats } = createFixture(t, {
    "toolcrib.toml": "[stats]\nenabled = false",
  });
  assert.equal((await runCommand("exec", "-e", "await tools.big(1)")).code, 0);
  assert.partialDeepStrictEqual(await readStats(), { enabled: false, cells: 0, calls: 0 });
});
