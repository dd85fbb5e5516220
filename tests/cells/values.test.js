// What the JS client's own functions return and throw.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openCrib, runCell, runFailingCell } from "../support/harness.js";

test("a value that JSON cannot encode is rejected, and any thrown value is reported", async (t) => {
  const tools = {
    map: () => ({ empty: {}, counts: new Map([[1, 2]]) }),
    returnNan: () => [{ mean: Number.NaN }],
    fetch: () => Promise.reject(new Error("fetch failed", { cause: new Error("ECONNREFUSED") })),
    rejectWithCode: () => Promise.reject({ code: 5 }),
    rejectWithNullPrototype: () => Promise.reject(Object.create(null)),
  };
  const crib = await openCrib(t, { tools });
  assert.match(await runFailingCell(crib, "await tools.map()"), /returned a Map/);
  assert.match(await runFailingCell(crib, "await tools.returnNan()"), /returned NaN/);
  assert.match(
    await runFailingCell(crib, "await tools.fetch()"),
    /failed\nCaused by: ECONNREFUSED/,
  );
  assert.match(await runFailingCell(crib, "await tools.rejectWithCode()"), /code: 5/);
  assert.match(
    await runFailingCell(crib, "await tools.rejectWithNullPrototype()"),
    /null prototype/,
  );
  await assert.rejects(crib.exec("1", { inputs: new Map() }), /plain object/);
});

test("the client rejects an unknown option", async (t) => {
  const crib = await openCrib(t);
  await assert.rejects(openCrib(t, { toolsDir: "a" }), /open has no option "toolsDir".*toolDirs/);
  await assert.rejects(crib.exec("1", { yieldTimeMs: 1 }), /exec has no option "yieldTimeMs"/);
  await assert.rejects(crib.wait("a", { max_tokens: 1 }), /no option "max_tokens".*maxTokens/);
  await assert.rejects(crib.search("a", 3), /search expects an object.*limit/);
});

test("a long integer keeps its digits beside any string", async (t) => {
  const crib = await openCrib(t, { tools: { echo: (input) => input } });
  const code = String.raw`const sent = { s: '":4611686018427387905,\\\n'.repeat(1e5), id: 2n ** 62n + 1n, e: {} };
    const { s, id } = await tools.echo(sent);
    return s === sent.s && id === sent.id`;
  assert.equal(await runCell(crib, code), "true");
});

test("only true approves a call", async (t) => {
  const agentFiles = { "toolcrib.toml": '[policy]\nask = ["wipe"]' };
  const crib = await openCrib(t, { agentFiles, tools: { wipe: () => 1 }, onAsk: () => "true" });
  assert.match(await runFailingCell(crib, "await tools.wipe()"), /did not run/);
});

test("tools can be replaced after a set that was rejected", async (t) => {
  const crib = await openCrib(t);
  const tool = { run: () => 1 };
  await assert.rejects(crib.setTools({ "a-b": tool, a_b: tool }));
  await crib.setTools({});
  assert.equal(await runCell(crib, "return Object.keys(tools)"), "[]");
});
