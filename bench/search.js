// search.js [DIRECTORY]: the ranker's speed beside Pi's, and its quality on the sets in DIRECTORY.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { searchCatalog } from "@earendil-works/pi-codemode/discovery";
import { binary, buildDir, makeAgentDir, openCrib } from "./support/crib.js";
import {
  createPiCatalog,
  LIMIT,
  parseLines,
  readSets,
  scoreRankings,
} from "./support/retrieval.js";
import { formatRatio, printTable } from "./support/table.js";
import { computeMedian, measureDuration } from "./support/timing.js";
import { makeQueries, makeTools, repeatTools } from "./workloads/catalog.js";

const QUERIES = 60;
const LOADING_MS = 500; // ample for the model

process.env.XDG_CACHE_HOME = join(buildDir, "bench-cache");
const agentDir = makeAgentDir();
const getNames = (matches) => matches.map(({ name }) => name);
const runCli = (...args) => execFileSync(binary, args, { encoding: "utf8", maxBuffer: Infinity });

function writeLines(name, values) {
  const path = join(agentDir, name);
  writeFileSync(path, values.map((value) => `${JSON.stringify(value)}\n`).join(""));
  return path;
}

/** Ranks each query in turn. Returns the rankings and the median time. */
async function rankEach(search, queries) {
  const runs = [];
  for (const query of queries) runs.push(await measureDuration(() => search(query)));
  return {
    rankings: runs.map(({ value }) => getNames(value)),
    ms: computeMedian(runs.map(({ ms }) => ms)),
  };
}

function rankWithPi(tools, queries) {
  const catalog = createPiCatalog(tools);
  return rankEach((query) => searchCatalog(catalog, query, LIMIT), queries);
}

/** Ranks with the CLI. The time is the whole command's, divided by the query count. */
async function rankWithCommand(tools, queries, flags = []) {
  const catalog = writeLines("tools.jsonl", tools);
  const asked = writeLines(
    "queries.jsonl",
    queries.map((query) => ({ query })),
  );
  const args = ["search", "--catalog", catalog, ...flags];
  runCli(...args, "--json", "fill the cache of vectors");
  const { ms, value } = await measureDuration(() => runCli(...args, "--queries", asked));
  const rankings = parseLines(value).map(({ matches }) => getNames(matches));
  return { rankings, ms: ms / queries.length };
}

/** Starts a host, and resolves to `use(crib, setTools)`, where setTools() sends it `tools`. */
async function runWithHost(tools, { lexical }, use) {
  const { env } = process;
  process.env = lexical ? { ...env, TOOLCRIB_MODEL_DIR: agentDir } : env;
  const crib = await openCrib(agentDir);
  process.env = env;
  const named = Object.fromEntries(tools.map(({ name, ...tool }) => [name, { ...tool, run() {} }]));
  try {
    return await use(crib, () => crib.setTools(named));
  } finally {
    await crib.close();
  }
}

/** The command's ranking is the expected result for the host. */
async function timeHost(tools, queries, { lexical }) {
  const { rankings } = await rankWithCommand(tools, queries, lexical ? ["--lexical"] : []);
  return runWithHost(tools, { lexical }, async (crib, setTools) => {
    await setTools();
    await crib.search("load the model");
    const ranked = await rankEach((query) => crib.search(query, { limit: LIMIT }), queries);
    assert.deepEqual(ranked.rankings, rankings);
    return ranked.ms;
  });
}

async function reportQueries(catalogs) {
  const rows = [];
  for (const { title, createTools, queries } of catalogs) {
    const tools = createTools(2000);
    const pi = (await rankWithPi(tools, queries)).ms;
    const lexical = await timeHost(tools, queries, { lexical: true });
    const hybrid = await timeHost(tools, queries, { lexical: false });
    rows.push([title, pi, lexical, hybrid, formatRatio(pi / lexical), formatRatio(pi / hybrid)]);
  }
  printTable(
    "A search of 2,000 tools",
    `Milliseconds, the median of ${QUERIES} queries. Pi's ranker runs in the calling process; ` +
      "toolcrib's times hold the way from the JS client to the host and back.",
    ["Tools and queries", "Pi", "Lexical", "Hybrid", "Pi / lexical", "Pi / hybrid"],
    rows,
  );
}

async function measureIndexing(crib, setTools) {
  const sending = await measureDuration(setTools);
  const indexing = await measureDuration(() => crib.search("list the files"));
  await sleep(LOADING_MS);
  const [, kib] = readFileSync(`/proc/${crib.pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/);
  return [sending.ms, indexing.ms, (kib * 1024) / 1e6];
}

async function reportIndexing(catalogs) {
  const rows = [];
  for (const { title, createTools } of catalogs) {
    for (const lexical of [true, false]) {
      const figures = await runWithHost(createTools(20_000), { lexical }, measureIndexing);
      rows.push([`${title}, ${lexical ? "without" : "with"} the model`, ...figures]);
    }
  }
  printTable(
    "Indexing 20,000 tools",
    "The first search builds the index and answers by words; vectors follow in the background. " +
      "The memory is the whole host's at its peak.",
    ["Tools", "Sending them, ms", "First search, ms", "Memory, MB"],
    rows,
  );
}

async function reportQuality(sets) {
  const rankLexically = (tools, queries) => rankWithCommand(tools, queries, ["--lexical"]);
  const rankers = {
    Pi: rankWithPi,
    lexical: rankLexically,
    hybrid: rankWithCommand,
  };
  const rows = [];
  for (const { name, tools, queries } of sets) {
    for (const [ranker, rank] of Object.entries(rankers)) {
      const { rankings, ms } = await rank(
        tools,
        queries.map(({ query }) => query),
      );
      rows.push([
        name,
        ranker,
        ...scoreRankings(queries, rankings).map((share) => share.toFixed(1)),
        ms,
      ]);
    }
  }
  printTable(
    "Search quality",
    "Percent, with each query ranked against its set's whole catalog. toolcrib's time is " +
      "that of one `toolcrib search`, with its start and indexing, divided among the queries.",
    ["Set", "Ranker", "hit@1", "hit@5", "nDCG@8", "ms a query"],
    rows,
  );
}

function mergeSets(sets) {
  const tools = sets.flatMap((set) => set.tools);
  const queries = sets.flatMap((set) => set.queries);
  const sampleQuery = (_, i) => queries[Math.floor((i * queries.length) / QUERIES)].query;
  return {
    title: "From the sets",
    createTools: (count) => repeatTools(tools, count),
    queries: Array.from({ length: QUERIES }, sampleQuery),
  };
}

runCli("model", "embed", "Without the model, this says how to get it.");

const sets = process.argv[2] ? readSets(process.argv[2]) : [];
const catalogs = [{ title: "Generated", createTools: makeTools, queries: makeQueries(QUERIES) }];
if (sets.length > 0) catalogs.push(mergeSets(sets));

await reportQueries(catalogs);
await reportIndexing(catalogs);
if (sets.length > 0) await reportQuality(sets);
