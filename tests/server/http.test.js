// The HTTP transport: access control, sessions, and isolation between clients.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect as connectTcp } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { defineShellTool, isRunning, waitUntil } from "../support/harness.js";
import {
  connect,
  createFixture,
  createHeaders,
  createInitializeRequest,
  createLegacyRequest,
  createModernCall,
  createModernRequest,
  createUpstreamEntry,
  getCellId,
  getContextHandle,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
  sendHttpRequest,
  serveHttp,
  TOKEN,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

async function openSession(url, token) {
  const { headers } = await sendHttpRequest(url, createInitializeRequest(), { token });
  return {
    token,
    headers: { "mcp-session-id": headers["mcp-session-id"], "mcp-protocol-version": LEGACY },
  };
}

test("it binds loopback, and checks the token, Host and Origin", async (t) => {
  const { url, log } = await serveHttp(createFixture(t), ["--allow-host", "crib.test"]);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  for (const [headers, status] of [
    [{}, 200],
    [{ authorization: `bearer  ${TOKEN}` }, 200],
    [{ authorization: undefined }, 401],
    [{ authorization: "Bearer " }, 401],
    [{ authorization: `Basic ${TOKEN}` }, 401],
    [{ authorization: `Bearer ${TOKEN}x` }, 401],
    [{ authorization: `Bearer ${TOKEN.slice(0, -1)}` }, 401],
    [{ host: "LOCALHOST:1", origin: "http://[::1]:2" }, 200],
    [{ host: "crib.test", origin: "https://crib.test" }, 200],
    [{ host: "other.test" }, 403],
    [{ host: "localhost.other.test" }, 403],
    [{ origin: "http://other.test" }, 403],
    [{ origin: "http://localhost@other.test" }, 403],
    [{ origin: "null" }, 403],
    [{ origin: "" }, 403],
    [{ "content-type": "text/plain" }, 415],
    [{ "content-type": "application/json; charset=utf-8" }, 200],
    [{ "mcp-method": "tools/call" }, 400],
    [{ "mcp-protocol-version": undefined }, 400],
  ]) {
    const response = await sendHttpRequest(url, createModernRequest("tools/list"), { headers });
    assert.equal(response.status, status, JSON.stringify(headers));
    if (status === 401) assert.match(response.headers["www-authenticate"], /^Bearer/);
    assert.ok(!response.body.includes(TOKEN));
  }
  assert.equal(
    (await sendHttpRequest(new URL("/other", url), createModernRequest("tools/list"))).status,
    404,
  );
  assert.equal((await sendHttpRequest(url, undefined, { method: "GET" })).status, 405);
  assert.equal((await sendHttpRequest(url, undefined)).error.code, -32700);
  assert.match(log(), /^toolcrib: serving MCP at \S+\n$/);
});

test("a token file may have a BOM, CRLF and comments, and an invalid one gives an error", async (t) => {
  const fixture = createFixture(t);
  const serveWithTokenFile = (content) => {
    writeFileSync(fixture.resolvePath("tokens"), content);
    return serveHttp(fixture, ["--token-file", "tokens"]);
  };
  const { url } = await serveWithTokenFile("\ufeffone\r\n\r\n# the laptop\r\n  two \t");
  for (const [token, status] of [
    ["one", 200],
    ["two", 200],
    [TOKEN, 200],
    ["# the laptop", 401],
  ]) {
    assert.equal(
      (await sendHttpRequest(url, createModernRequest("tools/list"), { token })).status,
      status,
    );
  }
  await assert.rejects(
    serveWithTokenFile("one\nlaptop hunter2\n"),
    ({ message }) => /tokens:2:/.test(message) && !/hunter2/.test(message),
  );
  await assert.rejects(serveWithTokenFile(Buffer.from("\ufeffone", "utf16le")), /UTF-16/);
  await assert.rejects(serveHttp(fixture, ["--http", new URL(url).host]), /already in use/);
});

test("an oversized request is rejected before its body is complete", async (t) => {
  const { url } = await serveHttp(createFixture(t));
  async function getResponseStatus(headers, chunk) {
    const outgoing = request(url, { method: "POST", headers: { ...createHeaders(), ...headers } });
    outgoing.on("error", () => {}).write(chunk);
    const [response] = await once(outgoing, "response");
    outgoing.destroy();
    return response.statusCode;
  }
  assert.equal(await getResponseStatus({ "content-length": 2 ** 40 }, "{"), 413);
  assert.equal(
    await getResponseStatus({ "content-length": 1000, authorization: "Bearer no" }, "{"),
    401,
  );
  assert.equal(await getResponseStatus({}, Buffer.alloc(17 << 20)), 413);
  assert.equal(
    (await sendHttpRequest(url, createModernCall("exec", { code: " ".repeat(17 << 20) }))).status,
    413,
  );
  assert.equal((await sendHttpRequest(url, createModernRequest("tools/list"))).status, 200);
});

test("a session lasts until it is deleted, and is valid only with its token", async (t) => {
  const { url } = await serveHttp(createFixture(t), [], { TOOLCRIB_TOKEN: `${TOKEN}\nother` });
  const session = await openSession(url);
  const sendPing = async (options) =>
    (await sendHttpRequest(url, createLegacyRequest("ping"), options)).status;
  assert.equal(await sendPing(session), 200);
  assert.equal(await sendPing({}), 400);
  assert.equal(await sendPing({ ...session, token: "other" }), 404);
  assert.equal(
    await sendPing({ headers: { ...session.headers, "mcp-protocol-version": "1" } }),
    400,
  );
  assert.equal(
    (await sendHttpRequest(url, createLegacyRequest("prompts/list"), session)).status,
    200,
  );
  assert.equal(
    (await sendHttpRequest(url, { jsonrpc: "2.0", method: "notifications/initialized" }, session))
      .status,
    202,
  );
  assert.equal(
    (await sendHttpRequest(url, undefined, { ...session, method: "DELETE" })).status,
    200,
  );
  assert.equal(await sendPing(session), 404);
});

for (const era of [LEGACY, MODERN]) {
  test(`${era}: a cell is accessible from any session of its token, and from no other token`, async (t) => {
    const fixture = createFixture(t, { files: { "toolcrib.toml": "[limits]\nlive_cells = 2" } });
    const { url } = await serveHttp(fixture, [], { TOOLCRIB_TOKEN: `${TOKEN}\nother` });
    const owner = await connect(fixture, { era, url });
    const otherClient = await connect(fixture, { era, url, token: "other" });
    const stored = await owner.exec('store("k", "private")');
    const context = era === MODERN ? getContextHandle(stored) : undefined;
    const cell = getCellId(
      await owner.exec(`${ZERO_YIELD_PRAGMA}return tools.hold("a")`, { context }),
    );
    assert.ok(cell.length >= 26);

    await otherClient.exec(`${ZERO_YIELD_PRAGMA}await tools.hold("b")`);
    for (const attempt of [
      await otherClient.wait(cell, { terminate: true }),
      await otherClient.wait("zz9"),
      await otherClient.exec('text(load("k")); text(await recall())', { context }),
      await otherClient.exec('text(load("k")); text(await recall(inputs.cell))', {
        inputs: { cell },
      }),
    ]) {
      assert.equal(attempt.isError, true);
      assert.doesNotMatch(getResultText(attempt), /private|hold\("a"\)/);
    }
    assert.ok(!getResultText(await otherClient.wait("zz9")).includes(cell));

    await owner.client.transport.terminateSession();
    await owner.client.close();
    writeFileSync(fixture.resolvePath("a.go"), "");
    for (const [otherEra, pattern] of [
      [LEGACY, /^Script completed\nreleased/],
      [MODERN, /^Script completed/],
    ]) {
      const { wait } = await connect(fixture, { era: otherEra, url });
      assert.match(getResultText(await wait(cell)), pattern);
    }
  });
}

test("a disconnect cancels a stateless exec, but not a legacy one", async (t) => {
  const fixture = createFixture(t);
  const { url } = await serveHttp(fixture);
  async function disconnectDuringCall(message, name, options) {
    const abort = new AbortController();
    const pending = sendHttpRequest(url, message, { ...options, signal: abort.signal });
    const pid = Number(await waitUntil(() => fixture.read(name)));
    abort.abort();
    await assert.rejects(pending);
    return pid;
  }
  const createScript = (name) =>
    `${LONG_YIELD_PRAGMA}await tools.hold("${name}"); notify("on"); await tools.hold("after")`;
  const params = {
    name: "exec",
    arguments: { code: createScript("a") },
    _meta: { progressToken: 1 },
  };
  await disconnectDuringCall(
    createLegacyRequest("tools/call", params),
    "a",
    await openSession(url),
  );
  const pid = await disconnectDuringCall(
    createModernCall("exec", { code: createScript("b") }),
    "b",
  );
  await waitUntil(() => !isRunning(pid));
  writeFileSync(fixture.resolvePath("a.go"), "");
  await waitUntil(() => fixture.read("after"));
});

test("no connection is left open, however it ended", async (t) => {
  const { url, child } = await serveHttp(createFixture(t));
  const countDescriptors = () => readdirSync(`/proc/${child.pid}/fd`).length;
  await sendHttpRequest(url, createModernCall("exec", { code: "text(1)" }), { agent: false });
  const before = countDescriptors();
  for (let i = 0; i < 20; i++) {
    await sendHttpRequest(url, createModernRequest("tools/list"), { agent: false });
    await sendHttpRequest(url, createModernRequest("tools/list"), { token: "wrong" });
    for (const message of [
      createModernRequest("subscriptions/listen"),
      createModernRequest("tools/list"),
    ]) {
      const outgoing = request(url, { method: "POST", headers: createHeaders(message) });
      const [response] = await once(outgoing.end(JSON.stringify(message)), "response");
      await once(
        response.on("error", () => {}),
        "data",
      );
      outgoing.socket.destroy();
    }
  }
  await waitUntil(() => countDescriptors() < before + 10);
});

test("it accepts again after it has run out of descriptors", async (t) => {
  const { url, child } = await serveHttp(createFixture(t));
  const setDescriptorLimit = (count) =>
    execFileSync("prlimit", [`--pid=${child.pid}`, `--nofile=${count}:`]);
  const listTools = () => sendHttpRequest(url, createModernRequest("tools/list"), { agent: false });
  await listTools();
  setDescriptorLimit(readdirSync(`/proc/${child.pid}/fd`).length + 2);
  const idleSockets = Array.from({ length: 10 }, () => connectTcp(new URL(url).port, "127.0.0.1"));
  await Promise.all(idleSockets.map((socket) => once(socket, "connect")));
  const waiting = listTools();
  await sleep(200);
  setDescriptorLimit(1000);
  for (const socket of idleSockets) socket.destroy();
  assert.equal((await waiting).status, 200);
});

test("the token reaches no command and no upstream server", async (t) => {
  const script = 'env; tr "\\0" "\\n" </proc/$PPID/environ';
  const fixture = createFixture(t, {
    files: { "dynamic-tools/env.toml": defineShellTool(script) },
    servers: { up: createUpstreamEntry() },
  });
  const { exec } = await connect(fixture, { era: MODERN, transport: "http" });
  const output = getResultText(
    await exec(
      `${LONG_YIELD_PRAGMA}text(await tools.env("")); text(await tools.mcp__up__get_secret({}))`,
    ),
  );
  assert.match(output, /HOME=.*token: undefined/s);
  assert.doesNotMatch(output, /TOOLCRIB_TOKEN=./);
  assert.ok(!output.includes(TOKEN));
});

test("SIGINT responds to open requests and exits with 0", async (t) => {
  const fixture = createFixture(t);
  const { url, child, exited } = await serveHttp(fixture);
  await connect(fixture, { era: LEGACY, url });
  const pending = sendHttpRequest(
    url,
    createModernCall("exec", { code: `${LONG_YIELD_PRAGMA}await tools.hold("a")` }),
  );
  const pid = Number(await waitUntil(() => fixture.read("a")));
  child.kill("SIGINT");
  assert.match((await pending).error.message, /shutting down/);
  assert.equal(await exited, 0);
  await waitUntil(() => !isRunning(pid));
});

test("it accepts each HTTP/1.1 request form, and combines repeated headers", async (t) => {
  const { url } = await serveHttp(createFixture(t));
  for (const [options, status] of [
    [{ path: url }, 200],
    [{ path: "/mcp?client=a" }, 200],
    [{ headers: { expect: "100-continue" } }, 200],
    [{ headers: { "transfer-encoding": "chunked" } }, 200],
    [{ headers: { cookie: "c".repeat(60_000) } }, 200],
    [{ headers: { "mcp-method": ["tools/list", "tools/call"] } }, 400],
  ]) {
    const response = await sendHttpRequest(url, createModernRequest("tools/list"), options);
    assert.equal(response.status, status, JSON.stringify(options).slice(0, 80));
  }
});

test("an event larger than the socket buffers arrives complete", async (t) => {
  const { url } = await serveHttp(createFixture(t));
  const id = "i".repeat(12 << 20);
  const code = `${LONG_YIELD_PRAGMA}notify("started")`;
  const { body } = await sendHttpRequest(url, {
    ...createModernCall("exec", { code }, { _meta: { progressToken: 1 } }),
    id,
  });
  const events = body.match(/^data: .*/gm).map((line) => JSON.parse(line.slice("data: ".length)));
  assert.equal(events[0].params.message, "started");
  assert.ok(events[1].id === id);
});
