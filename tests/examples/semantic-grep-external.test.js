// semantic_grep with an index that pi-semantic-grep wrote.
import assert from "node:assert/strict";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ExampleFixture } from "./support/example-fixture.js";
import {
  createVectorGenerator,
  startEndpoint,
  writeExternalIndex,
} from "./support/semantic-index.js";

const KEY = "sk-the/users-key";
const parseScores = (reply) =>
  [...reply.matchAll(/^## \d+\. (\S+):1-9 score=(\S+)$/gm)].map(([, file, score]) => [
    file,
    Number(score),
  ]);

async function createIndexedProject(t, chunks, query = [1, 0]) {
  const fixture = new ExampleFixture(t);
  const endpoint = await startEndpoint(t, query);
  fixture.writeFiles({
    "package.json": {},
    "../agent/semantic-grep.json": { embeddings: { url: endpoint.url, apiKey: KEY } },
  });
  const db = writeExternalIndex(fixture.cwd, chunks); // left open, as a running indexer leaves it
  t.after(() => db.close());
  return { fixture, endpoint, db };
}

test("ranks a real index from a subdirectory of the project", async (t) => {
  const { fixture, endpoint } = await createIndexedProject(t, [
    { file: "far.c", vector: [-1, 0] },
    { file: "near.md", vector: [3, 4], text: "```js\nx\n```" },
    { file: "zero.c", vector: [0, 0] },
  ]);
  fixture.writeFiles({ "src/deep/x": "" });
  fixture.cwd = join(fixture.cwd, "src/deep");

  assert.equal(
    await fixture.callTool("semantic_grep", { query: " where ", top_k: 2 }),
    "## 1. near.md:1-9 score=0.6000\n\n````near.md\n```js\nx\n```\n````\n\n" +
      "## 2. zero.c:1-9 score=0.0000\n\n```zero.c\ncode of zero.c\n```",
  );
  assert.deepEqual(endpoint.requests, [
    {
      authorization: `Bearer ${KEY}`,
      body: { model: "text-embedding-embeddinggemma-300m-qat", input: "where" },
    },
  ]);
});

test("symbolic links are resolved for the project root and for denied roots", async (t) => {
  const { fixture } = await createIndexedProject(t, [{ file: "a.c", vector: [1, 0] }]);
  fixture.writeFiles({ "src/x": "" });
  const [subdirectoryLink, rootLink] = ["inside", "whole"].map((name) => join(fixture.root, name));
  symlinkSync(join(fixture.cwd, "src"), subdirectoryLink);
  symlinkSync(fixture.cwd, rootLink);
  fixture.cwd = fixture.env.PWD = subdirectoryLink;
  assert.match(await fixture.callTool("semantic_grep", { query: "q" }), /^## 1\. a\.c/);

  fixture.env.HOME = rootLink;
  assert.match(await fixture.callTool("semantic_grep", { query: "q" }), /skipped: .*denyRootPaths/);
});

test("scores agree with JavaScript's, for every number format", async (t) => {
  const generateVector = createVectorGenerator(37);
  const formatters = [
    (x) => String(x),
    (x) => x.toFixed(3),
    (x) => x.toFixed(8),
    (x) => (x * 1e6).toFixed(30),
    (x) => (x * 1e-9).toExponential(),
    (x) => (x * 1e25).toExponential(4).toUpperCase(),
    (x) => ` ${Math.round(x * 500)}\n`,
  ];
  const chunks = Array.from({ length: 28 }, (_, i) => ({
    file: `f${i}`,
    vector: `[${generateVector().map(formatters[i % formatters.length])}]`,
  }));
  const query = generateVector();
  const computeCosine = (v) =>
    v.reduce((sum, x, i) => sum + x * query[i], 0) / Math.hypot(...v) / Math.hypot(...query);
  const expected = chunks
    .map(({ file, vector }) => [file, computeCosine(JSON.parse(vector))])
    .sort((a, b) => b[1] - a[1]);

  const { fixture } = await createIndexedProject(t, chunks, query);
  assert.deepEqual(
    parseScores(await fixture.callTool("semantic_grep", { query: "q", top_k: 30 })),
    expected.map(([file, score]) => [file, Number(score.toFixed(4))]),
  );
});

test("a chunk of a credential file is left out, and does not count against top_k", async (t) => {
  const { fixture } = await createIndexedProject(t, [
    { file: "web/.env", vector: [1, 0] },
    { file: "a.c", vector: [3, 4] },
  ]);
  const reply = await fixture.callTool("semantic_grep", { query: "q", top_k: 1 });
  assert.deepEqual(parseScores(reply), [["a.c", 0.6]]);
});

test("top_k is clamped", async (t) => {
  const { fixture } = await createIndexedProject(
    t,
    Array.from({ length: 40 }, (_, i) => ({ file: `f${i}`, vector: [1, i] })),
  );
  const replies = await fixture.callAll(
    "semantic_grep",
    [undefined, -5, 2.9, 1e30].map((top_k) => ({ query: "q", top_k })),
  );
  assert.deepEqual(
    replies.map((reply) => parseScores(reply).length),
    [8, 1, 2, 30],
  );
});

test("damaged vectors are counted, and an index of another model is an error", async (t) => {
  const damaged = ["", "[1]", "[1,2,3]", "[1,null]", "[1,2", "[1,2]x", "[1.,2]", "[1e999,1]"];
  const { fixture, db } = await createIndexedProject(
    t,
    [...damaged, "[1,0]"].map((vector) => ({ file: "f", vector })),
  );
  assert.match(
    await fixture.callTool("semantic_grep", { query: "q" }),
    /^## 1\. [^#]+\n\nSkipped 8 chunk/,
  );

  db.exec("UPDATE chunks SET vector = '[1,2,3]'");
  assert.match(
    (await fixture.callAllSettled("semantic_grep", [{ query: "q" }]))[0].stderr,
    /no vector in the index has the 2 numbers/,
  );
  db.exec("DELETE FROM chunks");
  assert.equal(
    await fixture.callTool("semantic_grep", { query: "q" }),
    "No semantic grep matches.",
  );
});

test("long snippets are truncated to the limit", async (t) => {
  const { fixture } = await createIndexedProject(
    t,
    Array(5).fill({ file: "f", vector: [1, 0], text: "界".repeat(10_000) }),
  );
  const reply = await fixture.callTool("semantic_grep", { query: "q" });
  assert.ok(Buffer.byteLength(reply) <= 45_000);
  assert.match(reply, /界\n… snippet truncated\n```\n\n… 3 additional matches omitted\.$/);
});

test("a project can change the request, but cannot redirect the user's key", async (t) => {
  const { fixture, endpoint } = await createIndexedProject(t, [{ file: "f", vector: [1, 0] }]);
  const other = await startEndpoint(t, [1, 0]);
  async function searchWithConfig(embeddings) {
    fixture.writeFiles({ ".pi/semantic-grep.json": { embeddings } });
    return (await fixture.callAllSettled("semantic_grep", [{ query: "q" }]))[0];
  }

  await searchWithConfig({
    model: "m",
    queryPrefix: "query: ",
    dimensions: 2,
    queryExtraBody: { task: "t" },
  });
  assert.deepEqual(endpoint.requests.pop(), {
    authorization: `Bearer ${KEY}`,
    body: { task: "t", model: "m", input: "query: q", dimensions: 2 },
  });

  await searchWithConfig({ url: other.url });
  await searchWithConfig({ url: other.url, apiKey: "its-own" });
  endpoint.respond = (response) => response.writeHead(307, { location: other.url }).end();
  assert.match((await searchWithConfig({})).stderr, /embedding endpoint 307/);
  assert.deepEqual(
    other.requests.map(({ authorization }) => authorization),
    [undefined, "Bearer its-own"],
  );

  endpoint.respond = undefined;
  await searchWithConfig({ url: `${endpoint.url}/elsewhere` });
  assert.equal(endpoint.requests.pop().authorization, undefined);
});

test("an endpoint's failure is one line without the key", async (t) => {
  const { fixture, endpoint } = await createIndexedProject(t, []);
  const getError = async (respond) => {
    endpoint.respond = respond;
    return (await fixture.callAllSettled("semantic_grep", [{ query: "q" }]))[0].stderr.trimEnd();
  };

  assert.equal(
    await getError((r) => r.writeHead(401).end(`bad\n${KEY}`)),
    "semantic_grep: embedding endpoint 401: bad [redacted]",
  );
  assert.match(
    await getError((r) => r.writeHead(401).end(`{"key":"${KEY.replace("/", "\\/")}"}`)),
    /"key":"\[redacted\]"/,
  );
  assert.match(
    await getError((r) => r.writeHead(401).end(encodeURIComponent(KEY))),
    /: \[redacted\]$/,
  );
  assert.match(await getError((r) => r.end("<html>")), /no numbers in data\[0\]\.embedding/);
  assert.match(await getError((r) => r.destroy()), /no response from the embedding endpoint/);
});

test("unmarked and denied roots are skipped, and invalid input and files are reported", async (t) => {
  const fixture = new ExampleFixture(t);
  const { url, requests } = await startEndpoint(t, [1]);
  const query = { query: "q" };
  await fixture.assertRejects("semantic_grep", [
    [{ ...query, top_k: "3" }, /top_k must be a finite number when provided/],
  ]);

  fixture.writeFiles({
    "../agent/semantic-grep.json": {
      embeddings: { url },
      safety: { projectMarkers: ["mark.test"] },
    },
  });
  assert.equal(
    await fixture.callTool("semantic_grep", query),
    "Semantic grep skipped: no project marker found.",
  );
  fixture.writeFiles({ "mark.test": "" });
  fixture.writeFiles({
    ".pi/semantic-grep.sqlite": "not a database, though long enough for a header",
  });
  await fixture.assertRejects("semantic_grep", [[query, /cannot read the index .*not a database/]]);
  fixture.writeFiles({ ".pi/semantic-grep.json": { search: { maxTopK: "many" } } });
  await fixture.assertRejects("semantic_grep", [
    [query, /project\/\.pi\/semantic-grep\.json: maxTopK must be an integer/],
  ]);

  rmSync(join(fixture.cwd, ".pi"), { recursive: true });
  fixture.env.HOME = fixture.cwd;
  assert.match(
    await fixture.callTool("semantic_grep", query),
    /^Semantic grep skipped: .*denyRootPaths\.$/,
  );
  assert.deepEqual(requests, []);
});
