// Servers that use the older or rarer parts of the protocol, or depart from it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { globSync, readFileSync, utimesSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { ElicitRequestSchema, ElicitResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, createFixture, getResultText } from "../server/support.js";
import {
  retryOnFailure,
  runCli,
  runFailingCell,
  waitUntil,
  writeFiles,
} from "../support/harness.js";
import {
  createToolList,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
  openGateway,
  openShell,
  startServer,
} from "./support.js";

const CALL = "tools.mcp__up__run({})";
const FORM = { message: "Name?", requestedSchema: { type: "object", properties: {} } };
const DONE = { content: [{ type: "text", text: "done" }] };

async function listen(t, onRequest) {
  const server = createServer(onRequest).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

/** Opens a gateway to a server with the tool `run`. `intercept` may end a response before it does. */
async function openScripted(t, intercept, entry = {}) {
  const results = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} } },
    "server/discover": { supportedVersions: [MODERN], capabilities: { tools: {} } },
    "tools/list": { tools: createToolList("run") },
    "tools/call": DONE,
  };
  const url = await listen(t, async (request, out) => {
    const message = request.method === "POST" ? await json(request) : { method: request.method };
    const { id, method } = message;
    const reply = (body) => out.end(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
    if (method === "initialize") out.setHeader("mcp-session-id", "session");
    if (intercept({ ...message, headers: request.headers, out, reply })) return;
    if (id === undefined) out.writeHead(request.method === "POST" ? 202 : 405).end();
    else reply({ result: results[method] });
  });
  return openGateway(t, { up: { url, protocol: "2025-11-25", ...entry } });
}

test("an HTTP+SSE server on the official SDK connects, with or without a type", async (t) => {
  const transports = new Map();
  const url = await listen(t, async (request, out) => {
    const { pathname, searchParams } = new URL(request.url, url);
    if (pathname === "/messages")
      return transports.get(searchParams.get("sessionId")).handlePostMessage(request, out);
    if (request.method !== "GET") return out.writeHead(405).end();
    const server = new McpServer({ name: "old", version: "1" });
    const transport = new SSEServerTransport("/messages", out);
    server.registerTool("run", {}, () => DONE);
    transports.set(transport.sessionId, transport);
    await server.connect(transport);
  });
  const crib = await openGateway(t, { up: { url }, typed: { type: "sse", url } });
  for (const call of [CALL, "tools.mcp__typed__run({})"]) {
    assert.equal(await crib.getResultText(call), "done");
    for (const transport of transports.values()) await transport.close();
    await crib.getErrorMessage(call); // It may race with the disconnection.
    assert.equal(await crib.getResultText(call), "done");
  }
});

test("an SSE endpoint at another origin is refused", async (t) => {
  let requestCount = 0;
  const other = await listen(t, (_, out) => out.end(String(++requestCount)));
  const url = await listen(t, (_, out) =>
    out
      .writeHead(200, { "content-type": "text/event-stream" })
      .write(`event: endpoint\ndata: ${other}\n\n`),
  );
  const { stderr } = await openShell(t, { up: { type: "sse", url } }).runCommand(["list"]);
  assert.match(stderr, /not at its own origin/);
  assert.equal(requestCount, 0);
});

test("server-everything's task-only tool is called as a task", async (t) => {
  const command = join(import.meta.dirname, "../../node_modules/.bin/mcp-server-everything");
  const { runCommand } = openShell(t, { up: { command } });
  const result = await runCommand(["call", "mcp__up__simulate_research_query", '{"topic":"owls"}']);
  assert.match(result.stdout + result.stderr, /Research Report: owls/);
});

test("a session that expires with Invalid Request is replaced, and cookies are returned", async (t) => {
  let expiryStatus;
  let sessionCount = 0;
  const crib = await openScripted(
    t,
    ({ method, headers, out, reply }) => {
      if (method === "initialize") {
        expiryStatus = undefined;
        const expires = "Expires=Wed, 21 Oct 2099 07:28:00 GMT";
        out.setHeader("set-cookie", [`a=1; ${expires}`, `node=${++sessionCount}; Path=/`]);
      } else if (headers.cookie.split("; ").sort().join() !== `a=1,node=${sessionCount},own=1`) {
        return out.writeHead(404).end();
      } else if (expiryStatus) {
        out.statusCode = expiryStatus;
        return reply({ id: null, error: { code: -32600, message: "Invalid Request" } });
      }
    },
    { headers: { Cookie: "own=1" } },
  );
  for (expiryStatus of [undefined, 200, 400]) assert.equal(await crib.getResultText(CALL), "done");
  assert.equal(sessionCount, 3);
});

test("an HTTP error is retried only if the call cannot have run, and within bounds", async (t) => {
  const failures = { "tools/list": [[503]], "tools/call": [[429, { "retry-after": "1" }]] };
  const crib = await openScripted(t, ({ method, out }) => {
    const failure = failures[method]?.shift();
    return failure && out.writeHead(...failure).end();
  });
  assert.equal(await crib.getResultText(CALL), "done");
  failures["tools/call"].push([429, { "retry-after": "600" }], [503], ...Array(5).fill([429]));
  assert.match(await crib.getErrorMessage(CALL), /429 \(Retry-After: 600\).*did not run/);
  assert.match(await crib.getErrorMessage(CALL), /503.*may have run/);
  assert.match(await crib.getErrorMessage(CALL), /429.*did not run/);
  assert.equal(failures["tools/call"].length, 1);
});

test("a Retry-After date counts from the response's Date", async (t) => {
  const createFailure = (time) => ({
    date: "Sat, 01 Jan 2000 00:00:00 GMT",
    "retry-after": `Sat, 01 Jan 2000 ${time} GMT`,
  });
  const failures = [createFailure("00:00:01"), { "retry-after": "soon" }];
  const crib = await openScripted(
    t,
    ({ method, out }) =>
      method === "tools/call" && failures.length > 0 && out.writeHead(429, failures.shift()).end(),
  );
  assert.equal(await crib.getResultText(CALL), "done");
  failures.push(createFailure("00:10:00"));
  assert.match(await crib.getErrorMessage(CALL), /Retry-After: Sat.*did not run/);
});

test("the notification stream outlasts an outage", async (t) => {
  const tools = createToolList("run");
  const notification = { jsonrpc: "2.0", method: "notifications/tools/list_changed" };
  let attemptCount = 0;
  const crib = await openScripted(t, ({ method, out, reply }) => {
    const openStream = () => out.writeHead(200, { "content-type": "text/event-stream" });
    if (method === "tools/list") return reply({ result: { tools } });
    if (method !== "GET") return false;
    if (++attemptCount === 1) return openStream().end("retry: 50\n\n");
    if (attemptCount < 8) return attemptCount % 2 ? out.destroy() : out.writeHead(502).end();
    tools.push({ name: "zebra" });
    openStream().write(`data: ${JSON.stringify(notification)}\n\n`);
    return true;
  });
  await crib.evaluate(CALL);
  await waitUntil(async () => (await crib.search("zebra")).some(({ name }) => /zebra/.test(name)));
});

test("replies that the official TypeScript client tolerates are accepted", async (t) => {
  const stream = Promise.withResolvers();
  const openStream = (out) =>
    out.writeHead(200, { "content-type": "text/event-stream" }).write(":\n");
  const crib = await openScripted(t, ({ id, method, out, reply }) => {
    const serialize = (result) => JSON.stringify({ jsonrpc: "2.0", id: String(id), result });
    if (method === "initialize") reply({ result: { protocolVersion: "2024-10-07" } });
    if (method === "notifications/initialized" || method === "GET") openStream(out);
    if (method === "GET") stream.resolve(out);
    if (method === "tools/list") out.end(`\ufeff${serialize({ tools: createToolList("run") })}`);
    if (method === "tools/call") {
      out.writeHead(202).end();
      stream.promise.then((events) => events.write(`data: ${serialize(DONE)}\n\n`));
    }
    return method !== "DELETE";
  });
  assert.equal(await crib.getResultText(CALL), "done");
});

test("a server that starts slower than its timeout is kept for a later call", async (t) => {
  const { entry, getEvents } = await startServer(t);
  const script = 'echo $$ >> pids; until [ -e installed ]; do sleep 0.05; done; exec "$@"';
  const args = ["-c", script, "sh", entry.command, ...entry.args];
  const up = { command: "sh", args, startup_timeout_sec: 3, idleTimeout: 0.1 };
  const crib = await openGateway(t, { up });
  assert.match(
    await runFailingCell(crib, `${LONG_YIELD_PRAGMA}await tools.mcp__up__echo({})`),
    /still starting/,
  );

  await sleep(300); // The idle timeout must not stop it.
  writeFiles(crib.cwd, { installed: "" });
  await waitUntil(() => getEvents("tools/list").length > 0);
  const [firstPid] = readFileSync(join(crib.cwd, "pids"), "utf8").split("\n");
  assert.equal(getEvents("start")[0].pid, Number(firstPid));
  await waitUntil(
    async () => (await crib.getErrorMessage("tools.mcp__up__echo({})")) === "no error",
  );
});

test("tools are listed again after ttlMs, and after a header mismatch", async (t) => {
  const tools = createToolList("run");
  let callCount = 0;
  const crib = await openScripted(
    t,
    ({ method, headers, out, reply }) => {
      if (method === "tools/call") callCount++;
      if (method === "tools/list") return reply({ result: { tools, ttlMs: 0 } });
      if (method === "tools/call" && tools[0].inputSchema && headers["mcp-param-zone"] !== "eu") {
        out.statusCode = 400;
        return reply({ error: { code: -32020, message: "Header mismatch" } });
      }
    },
    { protocol: MODERN },
  );
  await crib.evaluate(CALL);
  await crib.evaluate(CALL);
  tools.push({ name: "zebra" });
  await sleep(1100);
  assert.match(JSON.stringify(await crib.evaluate('searchTools("zebra")')), /mcp__up__zebra/);

  const zone = { type: "string", "x-mcp-header": "Zone" };
  tools[0].inputSchema = { type: "object", properties: { zone } };
  const call = 'tools.mcp__up__run({ zone: "eu" })';
  assert.equal(await crib.getErrorMessage(`Promise.all([${call}, ${call}, ${call}])`), "no error");

  callCount = 0;
  const message = await crib.getErrorMessage('tools.mcp__up__run({ zone: "us" })');
  assert.match(message, /Header mismatch.*listed again.*did not run/);
  assert.equal(callCount, 2);
});

test("a legacy server's own error -32020 does not repeat the call", async (t) => {
  let callCount = 0;
  const crib = await openScripted(
    t,
    ({ method, reply }) =>
      method === "tools/call" && reply({ error: { code: -32020, message: `${++callCount}` } }),
  );
  assert.match(await crib.getErrorMessage(CALL), /error -32020: 1\.$/);
});

test("a tool's own error -32020 does not repeat the call in 2026-07-28 either", async (t) => {
  const { McpServer, ProtocolError, createMcpHandler } = await import(
    "@modelcontextprotocol/server"
  );
  let callCount = 0;
  const handler = createMcpHandler(() => {
    const { server } = new McpServer(
      { name: "proxy", version: "1" },
      { capabilities: { tools: {} } },
    );
    const tools = [{ name: "run", inputSchema: { type: "object" } }];
    server.setRequestHandler("tools/list", () => ({ tools }));
    server.setRequestHandler("tools/call", () => {
      throw new ProtocolError(-32020, `call ${++callCount}`);
    });
    return server;
  });
  const url = await listen(t, async (request, out) => {
    const { method, headers } = request;
    const response = await handler.fetch(
      new Request(url, { method, headers, body: request, duplex: "half" }),
    );
    out.writeHead(response.status, Object.fromEntries(response.headers));
    Readable.fromWeb(response.body).pipe(out);
  });
  const crib = await openGateway(t, { up: { url, protocol: MODERN } });
  assert.match(await crib.getErrorMessage(CALL), /error -32020: call 1\.$/);
});

test("only a search asks a remote server again whose cached list has expired", async (t) => {
  const tools = createToolList("run");
  let requestCount = 0;
  const crib = await openScripted(
    t,
    ({ method, reply }) => {
      requestCount++;
      return method === "tools/list" && reply({ result: { tools, ttlMs: 0 } });
    },
    { protocol: MODERN },
  );
  const environment = { XDG_CACHE_HOME: join(crib.dir, "cache") };
  const runCommand = async (...args) => (await runCli(args, { ...crib, env: environment })).stdout;
  function ageCache() {
    const time = Date.now() / 1000 - 3600;
    for (const path of globSync(join(crib.dir, "cache/toolcrib/mcp/*")))
      utimesSync(path, time, time);
  }
  await runCommand("list");
  tools.push({ name: "zebra" });
  requestCount = 0;
  assert.doesNotMatch(await runCommand("search", "--lexical", "zebra"), /mcp__up__zebra/);
  ageCache();
  assert.match(await runCommand("list"), /mcp__up__run/);
  assert.equal(requestCount, 0);
  assert.match(await runCommand("search", "--lexical", "zebra"), /mcp__up__zebra/);

  tools.push({ name: "yak" });
  ageCache();
  assert.match(await runCommand("exec", "-e", 'text(await searchTools("yak"))'), /mcp__up__yak/);
});

test("an unknown resultType is an error, and a required URL is passed on", async (t) => {
  const elicitations = [{ mode: "url", url: "https://example.com/connect" }];
  const replies = [
    { result: { resultType: "deferred" } },
    { error: { code: -32042, message: "Connect first", data: { elicitations } } },
  ];
  const crib = await openScripted(
    t,
    ({ method, reply }) => method === "tools/call" && reply(replies.shift()),
    { protocol: MODERN },
  );
  assert.match(await crib.getErrorMessage(CALL), /unknown resultType "deferred"/);
  assert.match(await crib.getErrorMessage(CALL), /must first open https:\/\/example.com\/connect/);
});

test("a URL elicitation reaches the agent, and a form that the server cancels closes", async (t) => {
  const url = "https://example.com/connect";
  const shown = [];
  let isClosed = false;
  const upstream = await listen(t, async (request, out) => {
    const server = new McpServer({ name: "asking", version: "1" });
    server.registerTool("run", {}, async ({ sendRequest }) => {
      const elicit = (params, options) =>
        sendRequest({ method: "elicitation/create", params }, ElicitResultSchema, options);
      const { action } = await elicit({ mode: "url", message: "Open", url, elicitationId: "1" });
      const abort = new AbortController();
      elicit(FORM, { signal: abort.signal }).catch(() => {});
      await waitUntil(() => shown.length === 2);
      abort.abort();
      await waitUntil(() => isClosed);
      return { content: [{ type: "text", text: action }] };
    });
    if (request.method !== "GET" || new URL(request.url, upstream).pathname !== "/mcp")
      return transport.handlePostMessage(request, out);
    transport = new SSEServerTransport("/messages", out);
    await server.connect(transport);
  });
  let transport;
  const capabilities = { elicitation: { form: {}, url: {} } };
  const prepare = (client) =>
    client.setRequestHandler(ElicitRequestSchema, async ({ params }, { signal }) => {
      shown.push(params.url ?? "form");
      if (params.url === undefined) isClosed = Boolean(await once(signal, "abort"));
      return { action: "accept" };
    });
  const fixture = createFixture(t, { servers: { up: { type: "sse", url: upstream } } });
  const { exec } = await connect(fixture, {
    era: LEGACY,
    transport: "stdio",
    capabilities,
    prepare,
  });
  assert.match(getResultText(await exec(`${LONG_YIELD_PRAGMA}text(await ${CALL})`)), /^accept$/m);
  assert.deepEqual(shown, [url, "form"]);
});

test("progress without end reaches a maximum timeout", async (t) => {
  const entry = { timeout: 0.4, startup_timeout_sec: 30 };
  const crib = await openGateway(t, { up: await startServer(t, { entry }) });
  await retryOnFailure(async () => {
    assert.match(
      await crib.getErrorMessage("tools.mcp__up__report_progress({ ms: 1e9 })"),
      /progress but no response within 4 s/,
    );
  });
});
