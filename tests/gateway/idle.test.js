// When a server is stopped while its session continues.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isRunning, retryOnFailure, waitUntil } from "../support/harness.js";
import { openGateway, startServer } from "./support.js";

const getLastPid = (server) => server.getEvents("start").at(-1).pid;

test("a server that only listed its tools stops, and one that was called does not", async (t) => {
  const listed = await startServer(t);
  const sharedListed = await startServer(t, { entry: { shared: true } });
  const called = await startServer(t);
  const crib = await openGateway(t, { called, listed, sharedListed });
  await crib.evaluate("tools.mcp__called__echo({})");
  await crib.evaluate('searchTools("echo")');
  for (const server of [listed, sharedListed]) {
    await waitUntil(() => server.getEvents("tools/list").length > 0);
  }
  await waitUntil(() => !isRunning(getLastPid(listed)) && !isRunning(getLastPid(sharedListed)));
  assert.ok(isRunning(getLastPid(called)));

  assert.match(JSON.stringify(await crib.evaluate('searchTools("echo")')), /mcp__listed__echo/);
  assert.equal(listed.getEvents("start").length, 1);
  assert.equal(await crib.getResultText("tools.mcp__listed__echo({})"), "echoed");
  assert.equal(listed.getEvents("start").length, 2);
  assert.deepEqual(crib.problems, []);
});

for (const shared of [false, true]) {
  test(`idleTimeout stops a server only between calls, with shared=${shared}`, async (t) => {
    const up = await startServer(t, { entry: { idleTimeout: 0.1, shared } });
    const crib = await openGateway(t, { up });
    await retryOnFailure(async () => {
      assert.equal(
        await crib.getResultText("tools.mcp__up__report_progress({ms: 400})"),
        "finished",
      );
      await waitUntil(() => !isRunning(getLastPid(up)));
      assert.ok(up.getEvents("end of input").length > 0);
    });

    const startCount = up.getEvents("start").length;
    await sleep(200);
    assert.equal(up.getEvents("start").length, startCount);
    assert.equal(await crib.getResultText("tools.mcp__up__echo({})"), "echoed");
    assert.deepEqual(crib.problems, []);
  });
}

test("idleTimeout ends the session of an HTTP server", async (t) => {
  const options = { script: "sdk-server.js", transport: "http", entry: { idleTimeout: 0.1 } };
  const up = await startServer(t, options);
  const crib = await openGateway(t, { up });
  await crib.evaluate("tools.mcp__up__echo({})");
  await waitUntil(() => up.getEvents("closed").length > 0);
  assert.equal(await crib.getResultText("tools.mcp__up__echo({})"), "echoed");
});
