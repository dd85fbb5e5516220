// Compares tokens and embeddings with the sentence-transformers output in reference.jsonl.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runCli } from "../support/harness.js";
import { parseJsonLines } from "./support.js";

const reference = parseJsonLines(
  readFileSync(join(import.meta.dirname, "reference.jsonl"), "utf8"),
);
const computeDotProduct = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

async function embedTexts(entries, env) {
  const texts = entries.map(({ text }) => text);
  const { code, stdout, stderr } = await runCli(["model", "embed", ...texts], { env });
  assert.equal(code, 0, stderr);
  return parseJsonLines(stdout);
}

test("the tokens match the reference", async () => {
  const getTokens = (entries) => entries.map(({ tokens }) => tokens);
  assert.deepEqual(getTokens(await embedTexts(reference)), getTokens(reference));
});

// oneDNN has a separate kernel for each instruction set, and the older ones can saturate.
for (const isa of ["ALL", "AVX2", "SSE41"]) {
  test(`the vectors match the reference, with ${isa} instructions`, async (t) => {
    const expected = reference.filter(({ vector }) => vector);
    const found = await embedTexts(expected, { ONEDNN_MAX_CPU_ISA: isa });
    const cosines = found.map(({ vector }, i) => computeDotProduct(vector, expected[i].vector));
    t.diagnostic(`minimum cosine: ${Math.min(...cosines).toFixed(4)}`);
    assert.ok(cosines.length > 0 && cosines.every((cosine) => cosine > 0.99), `${cosines}`);
    assert.ok(found.every(({ vector }) => Math.abs(computeDotProduct(vector, vector) - 1) < 0.01));
  });
}
