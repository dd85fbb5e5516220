// Time and memory of semantic_grep's built-in index, on generated projects.
import assert from "node:assert/strict";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { text } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import { ExampleFixture } from "../../tests/examples/support/example-fixture.js";
import {
  getIndexerPid,
  listIndexFiles,
  parseMatches,
  waitForIndexer,
} from "../../tests/examples/support/semantic-index.js";
import { modelDir } from "../../tests/search/support.js";
import { readProcFile } from "../../tests/support/harness.js";
import { printTable } from "./table.js";
import { computeMedian, measureDuration } from "./timing.js";

const FILE_COUNTS = [2_000, 20_000];
const DISTINCT_FILES = 30;
const CHUNKS_PER_FILE = 8;
const ROUNDS = 5;
const QUERY = "retry a request after the connection timeout";
const WORDS =
  `request response retry timeout connection buffer header cache index token parse format
  read write open close client server socket stream queue worker thread lock file path user session
  config value error status message handler event record field table schema query result filter
  limit offset length count size state context option signal process memory page block entry node
  tree graph route policy secret image price order invoice account payment report`.split(/\s+/);

/** Returns the seeded source text of a file with CHUNKS_PER_FILE functions of about 1 KB. */
function generateSource(seed) {
  const pickWord = () => {
    seed = (seed * 48271) % 2147483647;
    return WORDS[seed % WORDS.length];
  };
  const generateName = () => `${pickWord()}_${pickWord()}`;
  const generateLine = () => `    ${generateName()} = ${generateName()}(${generateName()})\n`;
  const generateFunction = () =>
    `def ${generateName()}():\n${Array.from({ length: 22 }, generateLine).join("")}`;
  return Array.from({ length: CHUNKS_PER_FILE }, generateFunction).join("\n");
}

/** Paths differ only in digits, which passages omit, so equal files share their embeddings. */
function createProject(context, fileCount) {
  const fixture = new ExampleFixture(context);
  const sources = Array.from({ length: DISTINCT_FILES }, (_, i) => generateSource(i + 1));
  for (let i = 0; i < fileCount; i++) {
    fixture.writeFiles({ [`src/${Math.floor(i / 100)}/${i}.py`]: sources[i % DISTINCT_FILES] });
  }
  fixture.runGit("init");
  fixture.runGit("add", "--intent-to-add", ".");
  fixture.env.XDG_CACHE_HOME = join(fixture.root, "cache");
  return fixture;
}

/** Resolves to `promise`'s duration and value, and to the peak memory of `pid`, polled meanwhile. */
async function measureProcess(pid, promise) {
  let mib = 0;
  const timer = setInterval(() => {
    mib = Math.max(mib, (readProcFile(pid, "status").match(/VmHWM:\s+(\d+)/)?.[1] ?? 0) / 1024);
  }, 5);
  const measurement = await measureDuration(() => promise).finally(() => clearInterval(timer));
  return { ...measurement, mib };
}

async function measureQuery(fixture, query = QUERY) {
  const child = fixture.startProgram("toolcrib-semantic-grep", [], { query });
  const { ms, mib, value } = await measureProcess(
    child.pid,
    Promise.all([text(child.stdout), once(child, "close")]),
  );
  assert.ok(parseMatches(value[0]).length > 0);
  return { ms, mib, reply: value[0] };
}

/** Runs a query and then waits for the background indexer, if the query started one. */
async function measureIndexing(fixture) {
  const cacheDirectory = fixture.env.XDG_CACHE_HOME;
  const query = await measureQuery(fixture);
  return {
    query,
    indexer: await measureProcess(getIndexerPid(cacheDirectory), waitForIndexer(cacheDirectory)),
  };
}

/** Adds rows until there is one per chunk, as in a project without duplicates: a query scans all. */
function padEmbeddings(fixture, chunkCount) {
  using db = new DatabaseSync(listIndexFiles(fixture.env.XDG_CACHE_HOME, ".sqlite")[0]);
  const { value, count } = db.prepare("SELECT value, count(*) AS count FROM embeddings").get();
  const insert = db.prepare("INSERT INTO embeddings VALUES (?, ?, ?)");
  db.exec("BEGIN");
  for (let i = count; i < chunkCount; i++) {
    const key = Math.imul(i, 2654435761) >>> 0;
    insert.run(key, crc32(value, key), value);
  }
  db.exec("COMMIT");
  return count;
}

async function measureMedian(measure) {
  const runs = [];
  for (let round = 0; round < ROUNDS; round++) runs.push(await measure(round));
  for (const { reply } of runs) assert.doesNotMatch(reply, /incomplete|words only|could not/);
  return {
    ms: computeMedian(runs.map(({ ms }) => ms)),
    mib: Math.max(...runs.map(({ mib }) => mib)),
  };
}

async function measureProject(context, fileCount) {
  const fixture = createProject(context, fileCount);
  fixture.env.TOOLCRIB_MODEL_DIR = join(fixture.root, "none");
  const lexical = await measureIndexing(fixture);

  fixture.env.TOOLCRIB_MODEL_DIR = modelDir;
  const { indexer } = await measureIndexing(fixture);
  const embeddedCount = padEmbeddings(fixture, fileCount * CHUNKS_PER_FILE);
  const warm = await measureMedian(() => measureQuery(fixture));
  const update = await measureMedian(async (round) => {
    const file = `src/0/${round}.py`;
    const word = ["walrus", "heron", "badger", "otter", "stoat"][round];
    appendFileSync(join(fixture.cwd, file), `\ndef feed_${word}(): pass\n`);
    const run = await measureQuery(fixture, word);
    assert.equal(parseMatches(run.reply)[0].file, file);
    return run;
  });
  return {
    "First answer, by words, ms": lexical.query.ms,
    "Files searched for it": Number(
      lexical.query.reply.match(/(\d+) of \d+ files/)?.[1] ?? fileCount,
    ),
    "All files indexed by words, ms": lexical.query.ms + lexical.indexer.ms,
    "Peak memory for that, MiB": Math.max(lexical.query.mib, lexical.indexer.mib),
    "Chunks embedded per second": (embeddedCount / indexer.ms) * 1000,
    "Peak memory of the indexer, MiB": indexer.mib,
    "Query after one edit, ms": update.ms,
    "Warm query, ms": warm.ms,
    "Peak memory of a query, MiB": Math.max(warm.mib, update.mib),
  };
}

export async function measureLocalIndex(context, fileCounts = FILE_COUNTS) {
  const columns = [];
  for (const fileCount of fileCounts) columns.push(await measureProject(context, fileCount));
  printTable(
    "semantic_grep",
    `A Git repository of generated files with ${CHUNKS_PER_FILE} chunks of 1 KB each. Times are from spawn to exit; ` +
      `the last two are medians of ${ROUNDS}. Only ${DISTINCT_FILES} files are distinct, so ${DISTINCT_FILES * CHUNKS_PER_FILE} chunks ` +
      "are embedded and the others share their vectors by content hash. The index is then padded to one vector " +
      "per chunk, so that a query scans as many as it would without duplicates.",
    ["Measure", ...fileCounts.map((count) => `${count.toLocaleString("en-US")} files`)],
    Object.keys(columns[0]).map((name) => [name, ...columns.map((column) => column[name])]),
  );
}
