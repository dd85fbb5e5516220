// search-replies.js DIRECTORY: the bytes that a model reads until it has a right tool's declaration,
// beside Pi's api(), on the `toolport` set in DIRECTORY.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { discover } from "@earendil-works/pi-codemode/discovery";
import { binary, buildDir, makeAgentDir, PRAGMA } from "./support/crib.js";
import { frontends } from "./support/frontends.js";
import { createPiCatalog, readSets } from "./support/retrieval.js";
import { printTable } from "./support/table.js";
import { computeQuantile, computeSum } from "./support/timing.js";

const SET = "toolport";

/** Serves each namespace from its own MCP server, and fills the caches of lists and vectors. */
async function openToolcrib(tools, path) {
  const agentDir = makeAgentDir();
  const script = join(import.meta.dirname, "support/catalog-server.js");
  const entries = [...new Set(tools.map(({ namespace }) => namespace))].map((namespace) => [
    namespace.slice("mcp__".length),
    { command: process.execPath, args: [script, path, namespace] },
  ]);
  const mcpServers = Object.fromEntries(entries);
  const runCli = (...args) =>
    execFileSync(binary, [...args, "--agent-dir", agentDir], {
      cwd: agentDir,
      maxBuffer: Infinity,
    });
  writeFileSync(join(agentDir, "mcp.json"), JSON.stringify({ mcpServers }));

  const names = new Set(JSON.parse(runCli("list", "--json")).map(({ name }) => name));
  // A name that is too long for a provider ends in a hash.
  const findName = (name) =>
    names.has(name) ? name : [...names].find((each) => each.startsWith(name.slice(0, 55)));
  assert.ok(tools.every(({ name }) => findName(name)));
  runCli("search", "fill the cache of vectors");

  const client = await frontends["MCP stdio"](agentDir);
  return {
    ...client,
    findName,
    describe: (name) => client.exec(`${PRAGMA}text(await describeTool("${name}"))`),
  };
}

function openPi(tools) {
  const catalog = createPiCatalog(tools);
  return {
    findName: (name) => name,
    search: (query) => discover(catalog, "api", [{ query }]),
    describe: (name) => discover(catalog, "api", [name]),
  };
}

async function measureQuery({ findName, search, describe }, { query, relevant }) {
  const reply = await search(query);
  const names = relevant.map(findName);
  const findIndex = (name) => reply.indexOf(`\n${name}(`);
  const bytes = Buffer.byteLength(reply);
  if (names.some((name) => reply.includes(`${name}(args`))) return { outcome: "declared", bytes };

  const [listed] = names
    .filter((name) => findIndex(name) >= 0 || reply.includes(` ${name}(`))
    .sort((a, b) => findIndex(a) - findIndex(b));
  if (listed === undefined) return { outcome: "missed", bytes };
  return { outcome: "listed", bytes: bytes + Buffer.byteLength(await describe(listed)) };
}

function summarizeRuns(runs) {
  const bytes = runs.map((run) => run.bytes);
  const formatShare = (outcome) =>
    ((100 * runs.filter((run) => run.outcome === outcome).length) / runs.length).toFixed(1);
  return [
    computeSum(bytes) / runs.length,
    computeQuantile(bytes, 0.95),
    ...["declared", "listed", "missed"].map(formatShare),
  ];
}

async function reportReplies(directory, { tools, queries }) {
  const toolcrib = await openToolcrib(tools, resolve(directory, SET, "tools.jsonl"));
  async function measureQueries(searcher, selected) {
    const runs = [];
    for (const query of selected) runs.push(await measureQuery(searcher, query));
    return runs;
  }
  const selectEvery = (step, items) => items.filter((_, index) => index % step === 1);

  // Pi indexes the catalog for each query, so all of them would take minutes.
  const piRuns = await measureQueries(openPi(tools), selectEvery(10, queries));
  const runs = await measureQueries(toolcrib, queries);
  const rows = [
    ["tool_search, all", ...summarizeRuns(runs)],
    ["tool_search, held out", ...summarizeRuns(selectEvery(2, runs))],
    ["tool_search, every tenth", ...summarizeRuns(selectEvery(10, runs))],
    ["Pi's api(), every tenth", ...summarizeRuns(piRuns)],
  ];
  await toolcrib.close();
  printTable(
    "Bytes until a right tool's declaration",
    `The search's reply over ${SET}, and the whole declaration if a right tool was only listed. ` +
      "A miss counts its reply. Every second query is held out: the format was chosen without those.",
    ["Search and queries", "Mean", "95th percentile", "Declared, %", "Listed, %", "Missed, %"],
    rows,
  );
}

process.env.XDG_CACHE_HOME = join(buildDir, "bench-cache");
const directory = process.argv[2];
const set = directory && readSets(directory).find(({ name }) => name === SET);
if (set) await reportReplies(directory, set);
else console.log(`The size of search replies is not measured: SETS has no ${SET}.\n`);
