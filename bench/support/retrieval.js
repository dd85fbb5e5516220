// Retrieval sets, and the measures of a ranking. docs/search.md describes the files.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { computeSum } from "./timing.js";

export const LIMIT = 8;

export const parseLines = (text) =>
  text
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => JSON.parse(line.trim()));

/** Returns `{ name, tools, queries }` for each set in `directory`. */
export function readSets(directory) {
  const readLines = (name, file) => parseLines(readFileSync(join(directory, name, file), "utf8"));
  const names = (existsSync(directory) ? readdirSync(directory) : []).filter((name) =>
    existsSync(join(directory, name, "tools.jsonl")),
  );
  if (names.length === 0) {
    console.error(`${directory} holds no set: a directory with tools.jsonl and queries.jsonl.`);
    process.exit(2);
  }
  return names.map((name) => ({
    name,
    tools: readLines(name, "tools.jsonl"),
    queries: readLines(name, "queries.jsonl"),
  }));
}

/** Converts a set's `tools` to the format of Pi's discovery functions. */
export const createPiCatalog = (tools) => ({
  tools: tools.map(({ parameters, ...tool }) => ({ ...tool, inputSchema: parameters })),
  namespaces: [...new Set(tools.flatMap((tool) => tool.namespace ?? []))].map((name) => ({ name })),
});

const sumDiscountedGains = (gains) =>
  computeSum(gains.slice(0, LIMIT).map((gain, i) => gain / Math.log2(i + 2)));

/** Returns hit@1, hit@5 and nDCG@8 in percent, given a ranking for each of the `queries`. */
export function scoreRankings(queries, rankings) {
  const scores = queries.map(({ relevant }, i) => {
    const gains = rankings[i].map((name) => Number(relevant.includes(name)));
    const countHit = (depth) => Number(gains.slice(0, depth).includes(1));
    return [
      countHit(1),
      countHit(5),
      sumDiscountedGains(gains) / (sumDiscountedGains(relevant.map(() => 1)) || 1),
    ];
  });
  return [0, 1, 2].map(
    (column) => (100 * computeSum(scores.map((row) => row[column]))) / scores.length,
  );
}
