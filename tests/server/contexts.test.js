// Contexts in revision 2026-07-28, and the memory budget that a client's contexts share.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { defineShellTool, waitUntil } from "../support/harness.js";
import {
  connect,
  createFixture,
  createModernCall,
  getCellId,
  getContextHandle,
  getResultText,
  LONG_YIELD_PRAGMA,
  MODERN,
  sendHttpRequest,
  serveHttp,
  TOKEN,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

async function startHttpServer(t, args, files) {
  const fixture = createFixture(t, { files });
  const { url } = await serveHttp(fixture, args);
  const call = async (name, input) =>
    (await sendHttpRequest(url, createModernCall(name, input))).result;
  return { fixture, call, exec: (code, context) => call("exec", { code, context }) };
}

test("on stdio an exec without a context reuses the previous context", async (t) => {
  const { exec } = await connect(createFixture(t), { era: MODERN, transport: "stdio" });
  const first = await exec(`${LONG_YIELD_PRAGMA}store("k", "kept"); text("x".repeat(99000))`);
  assert.match(getResultText(first), /recall\(/);
  const second = await exec(
    `${LONG_YIELD_PRAGMA}text((await recall()).output.length); text(load("k"))`,
  );
  assert.match(getResultText(second), /^Script completed\s+99000\s+kept/);
  assert.equal(getContextHandle(second), getContextHandle(first));
});

test("over HTTP recall finds a cell of another context by its id, and its error mentions `context`", async (t) => {
  const { exec, call } = await startHttpServer(t);
  const cell_id = getCellId(
    await exec(`${LONG_YIELD_PRAGMA}text("earlier"); await yield_control(); await tools.hold("a")`),
  );
  await call("wait", { cell_id, terminate: true });
  assert.match(
    getResultText(await exec(`${LONG_YIELD_PRAGMA}text((await recall("${cell_id}")).output)`)),
    /earlier/,
  );
  assert.match(
    getResultText(await exec(`${LONG_YIELD_PRAGMA}await recall()`)),
    /Pass the `context`/,
  );
});

describe("contexts over HTTP", () => {
  test("an exec without a context creates one, and an invalid context runs nothing", async (t) => {
    const { exec } = await startHttpServer(t);
    const context = getContextHandle(await exec('store("k", 1)'));
    assert.match(context, /^[a-z0-9]{26}$/);
    for (const omitted of [undefined, null, ""]) {
      assert.match(getResultText(await exec('text(load("k") ?? "empty")', omitted)), /empty/);
    }
    for (const invalid of [context.slice(1), 7]) {
      const rejected = await exec('text("ran")', invalid);
      assert.equal(rejected.isError, true);
      assert.match(getResultText(rejected), /unknown or has expired/);
    }
  });

  test("past the limit, contexts that were never reused are evicted first", async (t) => {
    const { exec, call } = await startHttpServer(t);
    const stored = getContextHandle(await exec('store("k", "kept")'));
    const cell_id = getCellId(await exec(`${ZERO_YIELD_PRAGMA}await tools.hold("a")`));
    const plain = getContextHandle(await exec("text(1)"));
    for (let i = 0; i < 256; i++) await exec("text(1)");
    assert.match(getResultText(await exec('text(load("k"))', stored)), /kept/);
    assert.match(
      getResultText(await call("wait", { cell_id, terminate: true })),
      /^Script terminated/,
    );
    assert.match(getResultText(await exec("text(1)", plain)), /expired/);
  });

  test("an idle context expires, but not while a cell runs in it", async (t) => {
    const { exec, call } = await startHttpServer(t, ["--idle-timeout", "1"]);
    const cell_id = getCellId(await exec(`${ZERO_YIELD_PRAGMA}await tools.hold("a")`));

    // A lookup resets a context's idle time, so each poll uses a different context.
    const contexts = [];
    for (let i = 0; i < 60; i++) contexts.push(getContextHandle(await exec('store("k", 1)')));
    do await sleep(500);
    while (!(await exec("text(1)", contexts.pop() ?? assert.fail("none expired"))).isError);
    assert.match(
      getResultText(await call("wait", { cell_id, terminate: true })),
      /^Script terminated/,
    );
  });
});

describe("client_memory_mb", () => {
  const FILES = {
    "toolcrib.toml": "[limits]\nclient_memory_mb = 1",
    "dynamic-tools/large.toml": defineShellTool(
      "yes | head -c 400000",
      "max_output_bytes = 500000",
    ),
  };
  const PRINT = `${LONG_YIELD_PRAGMA}text("x".repeat(400000))`;
  const STORE = `${LONG_YIELD_PRAGMA}store("k", "x".repeat(400000))`;
  const RECALL = `${LONG_YIELD_PRAGMA}text((await recall()).output.length)`;
  const LOAD = `${LONG_YIELD_PRAGMA}text(load("k")?.length ?? "empty")`;

  test("evicts the oldest journals before any store", async (t) => {
    const { exec } = await startHttpServer(t, [], FILES);
    const stored = getContextHandle(await exec(STORE));
    const contexts = [];
    for (let i = 0; i < 4; i++) contexts.push(getContextHandle(await exec(PRINT)));
    assert.match(getResultText(await exec(RECALL, contexts[3])), /400000/);
    assert.match(getResultText(await exec(RECALL, contexts[0])), /dropped.*client_memory_mb/);
    assert.match(getResultText(await exec(LOAD, stored)), /400000/);
  });

  test("evicts the least recently used store, and its next exec is rejected once", async (t) => {
    const { exec } = await startHttpServer(t, [], FILES);
    const contexts = [getContextHandle(await exec(STORE)), getContextHandle(await exec(STORE))];
    await exec(LOAD, contexts[0]);
    await exec(STORE);
    assert.match(getResultText(await exec(LOAD, contexts[0])), /400000/);
    const rejection = await exec(LOAD, contexts[1]);
    assert.equal(rejection.isError, true);
    assert.match(getResultText(rejection), /did not run.*evicted.*client_memory_mb/);
    assert.match(getResultText(await exec(LOAD, contexts[1])), /^Script completed\s+empty/);
  });

  test("covers the results that running cells have received", async (t) => {
    const { fixture, exec } = await startHttpServer(t, [], FILES);
    const cellIds = [];
    for (let i = 0; i < 4; i++) {
      cellIds.push(
        getCellId(
          await exec(`${ZERO_YIELD_PRAGMA}await tools.large(""); await tools.hold("p${i}")`),
        ),
      );
      await waitUntil(() => fixture.read(`p${i}`));
    }
    const describeCalls = async (id) =>
      getResultText(
        await exec(
          `${LONG_YIELD_PRAGMA}const r = await recall("${id}"); text(r.note ?? r.calls[0].tool)`,
        ),
      );
    assert.match(await describeCalls(cellIds[0]), /dropped.*client_memory_mb/);
    assert.match(await describeCalls(cellIds[3]), /large/);
  });

  const KEEP_RUNNING = "yield_control(); await new Promise((resolve) => setTimeout(resolve, 1e6))";
  const LARGE_VALUE = '"x".repeat(400000)';

  for (const [what, code, expectedStatus] of [
    ["output", `text(${LARGE_VALUE})`, "was stopped"],
    ["store writes", `store("k", ${LARGE_VALUE})`, "was stopped"],
    ["store writes of saved scripts", "await tools.save()", "was stopped"],
    ["source", `/* ${"x".repeat(400000)} */`, "did not run"],
  ]) {
    test(`covers the ${what} of running cells`, async (t) => {
      const { call, exec } = await startHttpServer(t, [], {
        ...FILES,
        "dynamic-tools/save.toml": 'usage = "await tools.save()"\nscript = "./save.js"',
        "dynamic-tools/save.js": `store("k", ${LARGE_VALUE})`,
      });
      const startCell = () => exec(`${LONG_YIELD_PRAGMA}${code}; ${KEEP_RUNNING}`);
      const cellIds = [];
      for (let i = 0; i < 3; i++) cellIds.push(getCellId(await startCell()));
      assert.match(
        getResultText(await startCell()),
        RegExp(`^Script failed.*${expectedStatus}: .*client_memory_mb.*${cellIds.join(".*")}`, "s"),
      );
      assert.match(getResultText(await exec(`${LONG_YIELD_PRAGMA}text(1)`)), /^Script completed/);
      await call("wait", { cell_id: cellIds[0], terminate: true });
      assert.ok(getCellId(await startCell()));
    });
  }

  test("covers the stores that running cells keep, and counts a shared snapshot once", async (t) => {
    const { call, exec } = await startHttpServer(t, [], FILES);
    const context = getContextHandle(await exec(STORE));
    const startCell = async () => getCellId(await exec(LONG_YIELD_PRAGMA + KEEP_RUNNING, context));
    const replaceValue = async () => getResultText(await exec(STORE, context));
    for (let i = 0; i < 3; i++) await startCell();
    assert.match(await replaceValue(), /^Script completed/);
    const cellId = await startCell();
    assert.match(await replaceValue(), /^Script completed/);

    // Two snapshots and the store exceed the limit for a cell of another context.
    assert.match(getResultText(await exec(PRINT)), /was stopped: .*client_memory_mb/);
    await call("wait", { cell_id: cellId, terminate: true });
    assert.match(getResultText(await exec(PRINT)), /^Script completed/);
  });

  test("does not stop a single running cell, or evict a store for it", async (t) => {
    const { exec } = await startHttpServer(t, [], FILES);
    const context = getContextHandle(await exec(STORE));
    const printAll = `text(${LARGE_VALUE});`.repeat(5);
    assert.ok(getCellId(await exec(LONG_YIELD_PRAGMA + printAll + KEEP_RUNNING)));
    assert.match(getResultText(await exec(LOAD, context)), /400000/);
  });

  test("is separate for each token", async (t) => {
    const fixture = createFixture(t, {
      files: { ...FILES, tokens: `${TOKEN}\nsecond-secret-token` },
    });
    const tokenFile = `${fixture.env.PI_CODING_AGENT_DIR}/tokens`;
    const { url } = await serveHttp(fixture, ["--token-file", tokenFile], {});
    const exec = async (token, code, context) =>
      (await sendHttpRequest(url, createModernCall("exec", { code, context }), { token })).result;
    const context = getContextHandle(await exec(TOKEN, STORE));
    for (let i = 0; i < 4; i++) await exec("second-secret-token", STORE);
    assert.match(getResultText(await exec(TOKEN, LOAD, context)), /400000/);
  });
});
