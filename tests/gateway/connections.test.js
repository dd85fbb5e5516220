// HTTP connections to a server: their reuse, and the end of a session.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { runCell, waitUntil, writeFiles } from "../support/harness.js";
import { LEGACY, LONG_YIELD_PRAGMA, openGateway, openShell } from "./support.js";

const RESULTS = {
  initialize: {
    protocolVersion: LEGACY,
    capabilities: { tools: {} },
    serverInfo: { name: "test", version: "1" },
  },
  "tools/list": { tools: [{ name: "echo", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: "echoed" }] },
};

/** Starts a server that never responds to DELETE, and resets the connection if `shouldReset`. */
async function startHttpServer(t, shouldReset = () => false, options = {}) {
  const methods = [];
  const deletes = [];
  const server = createServer(options, async (request, response) => {
    const { socket } = request;
    if (request.method === "DELETE") return deletes.push(socket);
    if (request.method !== "POST") return response.writeHead(405).end();

    const { id, method } = await json(request);
    methods.push(method);
    if (await shouldReset({ method, socket, methods })) return socket.resetAndDestroy();
    if (id === undefined) return response.writeHead(202).end();
    response.writeHead(200, { "content-type": "application/json", "mcp-session-id": "session" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: RESULTS[method] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const entry = { url: `http://127.0.0.1:${server.address().port}/mcp`, protocol: LEGACY };
  return { entry, methods, deletes };
}

const countRequests = (methods, method) => methods.filter((other) => other === method).length;

test("sessions are closed concurrently, while cells run", async (t) => {
  const server = await startHttpServer(t);
  const names = ["a", "b", "c", "d"];
  const crib = await openGateway(t, Object.fromEntries(names.map((name) => [name, server])));
  for (const name of names) await crib.getResultText(`tools.mcp__${name}__echo({})`);

  writeFiles(crib.agentDir, { "toolcrib.toml": "[limits]\ntool_result_mb = 32" });
  await runCell(crib, `${LONG_YIELD_PRAGMA}text(1)`);

  // A host that waits for each response sequentially never has two of them open.
  await waitUntil(() => server.deletes.filter((socket) => !socket.destroyed).length > 1);
  await waitUntil(() => server.deletes.length === names.length);
});

test("a command closes its session before it exits", async (t) => {
  const server = await startHttpServer(t);
  const { stdout } = await openShell(t, { up: server }).runCommand(["call", "mcp__up__echo"]);
  assert.match(stdout, /echoed/);
  await waitUntil(() => server.deletes.length === 1);
});

/** Starts a server that responds to calls only once `callConcurrently` has sent all of them. */
async function openConcurrentGateway(t, options) {
  const [sockets, expiredSockets] = [new Set(), new Set()];
  let barrier;
  const shouldReset = async ({ method, socket }) => {
    if (method !== "tools/call") return false;
    sockets.add(socket);
    if (--barrier.remainingCount === 0) barrier.resolve();
    await barrier.promise;
    return expiredSockets.has(socket);
  };
  const crib = await openGateway(t, { up: await startHttpServer(t, shouldReset, options) });
  async function callConcurrently(remainingCount) {
    barrier = { ...Promise.withResolvers(), remainingCount };
    const calls = `Array.from({ length: ${remainingCount} }, () => tools.mcp__up__echo({}))`;
    assert.equal(await crib.getErrorMessage(`Promise.all(${calls})`), "no error");
  }
  return { sockets, expiredSockets, callConcurrently };
}

// An expired socket stands for one that the server's keep-alive timeout closes as a call arrives.
test("no call reuses a connection that has been idle for a second, even if others are busy", async (t) => {
  const { sockets, expiredSockets, callConcurrently } = await openConcurrentGateway(t);
  await callConcurrently(8);
  for (const socket of sockets) expiredSockets.add(socket);
  await sleep(1200);
  await callConcurrently(1);
  await callConcurrently(8);
  await waitUntil(() => expiredSockets.values().every((socket) => socket.destroyed));

  const socketCount = sockets.size;
  for (let i = 0; i < 20; i++) await callConcurrently(1);
  assert.ok(sockets.size < socketCount + 20, "no connection was reused");
});

test("calls succeed after a short keep-alive timeout has closed the connections", async (t) => {
  const { sockets, callConcurrently } = await openConcurrentGateway(t, { keepAliveTimeout: 2000 });
  await callConcurrently(8);
  await waitUntil(() => sockets.values().every((socket) => socket.destroyed));
  await callConcurrently(8);
});

test("after a reset the handshake and the list are sent again, and a call is not", async (t) => {
  const server = await startHttpServer(
    t,
    ({ method, methods }) => countRequests(methods, method) === 1,
  );
  const crib = await openGateway(t, { up: server });
  assert.match(
    await crib.getErrorMessage("tools.mcp__up__echo({})"),
    /closed the connection.*not repeated/s,
  );
  assert.deepEqual(
    Object.keys(RESULTS).map((method) => countRequests(server.methods, method)),
    [2, 2, 1],
  );
  assert.equal(await crib.getResultText("tools.mcp__up__echo({})"), "echoed");
});
