// semantic-grep-quality.js QUESTIONS CHECKOUT: how often semantic_grep finds a relevant file.
// QUESTIONS is a file in questions/, and CHECKOUT is its repository at the commit that it names.
// The index stays in the user's cache directory, so only the first run waits for the embeddings.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parseMatches, waitForIndexer } from "../tests/examples/support/semantic-index.js";
import { build } from "../tests/support/harness.js";
import { printTable } from "./support/table.js";

const [questionsPath, checkout] = process.argv.slice(2);
assert.ok(checkout, "Usage: semantic-grep-quality.js QUESTIONS CHECKOUT");
const { repository, commit, questions } = JSON.parse(readFileSync(questionsPath, "utf8"));
const head = execFileSync("git", ["rev-parse", "HEAD"], { cwd: checkout, encoding: "utf8" }).trim();
assert.equal(head, commit, `${checkout} must be ${repository} at ${commit}`);

const runQuery = (query, env) =>
  execFileSync(join(build, "toolcrib-semantic-grep"), {
    cwd: checkout,
    env: { ...process.env, ...env },
    input: JSON.stringify({ query, top_k: 5 }),
    encoding: "utf8",
  });

/** Returns hit@1 and hit@5, in percent. */
function measureHitRates(env) {
  const ranks = questions.map(({ query, relevant }) =>
    parseMatches(runQuery(query, env)).findIndex(({ file }) => relevant.includes(file)),
  );
  return [1, 5].map(
    (limit) => (100 * ranks.filter((rank) => rank >= 0 && rank < limit).length) / ranks.length,
  );
}

runQuery("start indexing");
await waitForIndexer(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"));
assert.doesNotMatch(runQuery("check the index"), /^(Indexing is incomplete|Ranked by words only)/m);
printTable(
  repository,
  `${questions.length} model-labelled questions: the percentage with a relevant file among the first matches.`,
  ["Ranker", "hit@1", "hit@5"],
  [
    ["Words alone", ...measureHitRates({ TOOLCRIB_MODEL_DIR: "/dev/null" })],
    ["Words and model", ...measureHitRates({})],
  ],
);
