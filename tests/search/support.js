// Runs `toolcrib search` on a catalog, with a separate cache for each test.
import assert from "node:assert/strict";
import { homedir } from "node:os";
import { join } from "node:path";
import { createWorkspace, openCrib, runCli, writeFiles } from "../support/harness.js";

/** The directory into which `make test` pulls the model. */
export const modelDir =
  process.env.TOOLCRIB_MODEL_DIR ||
  join(process.env.XDG_DATA_HOME || join(homedir(), ".local/share"), "toolcrib/all-MiniLM-L6-v2");

export const formatJsonLines = (values) =>
  values.map((value) => `${JSON.stringify(value)}\n`).join("");
export const parseJsonLines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
export const getNames = (matches) => matches.map(({ name }) => name);

/** `tools` is a list, or the text of a file. `model` is a directory, or false for no model. */
export function createCatalog(t, tools, { model = modelDir } = {}) {
  const { dir } = createWorkspace(t);
  const env = { XDG_CACHE_HOME: dir, TOOLCRIB_MODEL_DIR: model || join(dir, "none") };
  const runSearch = (...args) =>
    runCli(["search", "--catalog", "tools.jsonl", ...args], { cwd: dir, env });
  writeFiles(dir, { "tools.jsonl": typeof tools === "string" ? tools : formatJsonLines(tools) });

  /** Returns the matches for each query. */
  async function rankQueries(queries, ...flags) {
    writeFiles(dir, { "queries.jsonl": formatJsonLines(queries.map((query) => ({ query }))) });
    const { code, stdout, stderr } = await runSearch("--queries", "queries.jsonl", ...flags);
    assert.equal(code, 0, stderr);
    return parseJsonLines(stdout).map(({ matches }) => matches);
  }

  /** `expected` maps each query to an array of all its matches, or to the name of its first. */
  async function assertMatches(expected, ...flags) {
    const queries = Object.keys(expected);
    const found = (await rankQueries(queries, ...flags)).map(getNames);
    const toResultEntry = (query, i) => [
      query,
      Array.isArray(expected[query]) ? found[i] : found[i][0],
    ];
    assert.deepEqual(Object.fromEntries(queries.map(toResultEntry)), expected);
  }

  return { dir, env, runSearch, rankQueries, assertMatches };
}

/** Opens a JS client whose host has `env`, with a `setToolList(tools)` that takes an array. */
export async function openHost(t, env, options) {
  const { env: originalEnv } = process;
  process.env = { ...originalEnv, ...env };
  const crib = await openCrib(t, options).finally(() => {
    process.env = originalEnv;
  });
  const toEntry = ({ name, ...tool }) => [name, { ...tool, run() {} }];
  return Object.assign(crib, {
    setToolList: (tools) => crib.setTools(Object.fromEntries(tools.map(toEntry))),
  });
}
