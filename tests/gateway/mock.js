// A scripted server that can violate the protocol. Its options, besides `era` and `transport`:
//   revision           the protocolVersion in its `initialize` result
//   tools              definitions that replace its own; each tool returns its name
//   toolsFile          a JSON file with `tools`, so that they can change under the same entry
//   pages              "repeating", "endless" or "blank": the sequence of its cursors
//   requiresInitialize it exits unless the first request is `initialize`
//   ignoresShutdown    it ignores EOF on stdin, and SIGTERM
//   ignoresDiscover    it never responds to `server/discover`
//   startFile          it reads no request until this file exists
//   token              the required bearer token; `tokenFile` names a file that contains it
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createTextResult, FORM, listenOnLoopback, logEvent, options } from "./server-common.js";

if (options.toolsFile) options.tools = JSON.parse(readFileSync(options.toolsFile));

const isModern = options.era === "2026-07-28";
const waitForever = () => new Promise(() => {});
const pendingElicitations = new Map();

// Each tool receives the call's input and the request context. A string result is serialized JSON.
const tools = {
  echo: (input) => ({ ...createTextResult("echoed"), structuredContent: input }),
  stringify_input: (input) => createTextResult(JSON.stringify(input)),
  get_raw_request: (_, { line }) => createTextResult(line),
  return_unescaped: ({ text }) => `{"content":[{"type":"text","text":"${text}"}]}`,
  get_large_id: () => '{"content":[],"structuredContent":{"id":4611686018427387905}}',
  get_process_info: (_, { headers, url }) => {
    const { pid, env, argv } = process;
    return tools.echo({ pid, env, args: argv.slice(3), cwd: process.cwd(), headers, url });
  },
  hang: waitForever,
  async respond_after_cancel(_, context) {
    await once(process, `cancel ${context.id}`);
    return createTextResult("late");
  },
  async report_progress({ ms }, { send, params }) {
    const { progressToken } = params._meta;
    for (let progress = 0; progress < ms; progress += 50) {
      send({ method: "notifications/progress", params: { progressToken, progress } });
      await sleep(50);
    }
    return createTextResult("finished");
  },
  async request_input(_, { send, params }) {
    const elicitation = { method: "elicitation/create", params: FORM };
    if (isModern && !params.inputResponses) {
      return { resultType: "input_required", inputRequests: { who: elicitation } };
    }
    const response =
      params.inputResponses?.who ??
      (await new Promise((resolve) => {
        const id = randomUUID();
        pendingElicitations.set(id, resolve);
        send({ id, ...elicitation });
      }));
    logEvent("answered");
    return createTextResult(response.content?.name ?? response.action);
  },
  withdraw_forms(_, { send }) {
    for (const requestId of pendingElicitations.keys()) {
      send({ method: "notifications/cancelled", params: { requestId } });
    }
    return createTextResult("withdrawn");
  },
  block_event_loop: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  crash() {
    console.error(`fatal test error ${process.env.API_KEY ?? ""}`);
    process.exit(3);
  },
  send_large_result: ({ mb }) => createTextResult("x".repeat(mb << 20)),
  async send_endless_line(_, { out }) {
    const block = "x".repeat(1 << 20);
    out.write("data: ");
    for (;;) if (!out.write(block)) await once(out, "drain");
  },
  async flood_notifications(_, { send, out }) {
    for (;;) {
      for (let i = 0; i < 200; i++) {
        send({ method: "notifications/message", params: { level: "info", data: "x".repeat(99) } });
      }
      send({ method: "notifications/tools/list_changed" });
      await (out.writableNeedDrain ? once(out, "drain") : sleep(1));
    }
  },
  send_invalid_lines(_, { write, id }) {
    const lines = ["Listening...", "\x1b[0m\0", "[1,", "null", `{"id":${id},"level":"info"}`];
    for (const line of [...lines, '{"jsonrpc":"2.0","id":99999,"result":{}}']) write(line);
    return createTextResult("valid");
  },
  send_truncated_json: () => '{"content":[{"type"',
  send_invalid_content: () => ({ content: "words" }),
  fail_with_credentials({ how }, { headers, send, params }) {
    const message = `bad credentials: ${headers?.authorization ?? process.env.API_KEY}`;
    const { progressToken } = params._meta;
    send({ method: "notifications/progress", params: { progressToken, progress: 1, message } });
    if (how === "result") return { ...createTextResult(message), isError: true };
    throw { code: -32000, message, data: { message } };
  },
  close_connection: (_, { out }) => out.socket.destroy() && waitForever(),
  send_http_503: (_, { out }) => out.writeHead(503).end("<h1>Busy</h1>") && waitForever(),
};

function listTools({ cursor }, { headers }) {
  const key = headers?.authorization ?? process.env.API_KEY;
  const describeTool = (name) => ({ name, description: `Mock ${name}${key ? ` for ${key}` : ""}` });
  const all = options.tools ?? Object.keys(tools).map(describeTool);
  return {
    repeating: { tools: all, nextCursor: "k" },
    endless: {
      tools: [describeTool(`t${cursor ?? 0}`)],
      nextCursor: String(Number(cursor ?? 0) + 1),
    },
    blank: cursor === "" ? { tools: all.slice(1) } : { tools: all.slice(0, 1), nextCursor: "" },
    undefined: { tools: all },
  }[options.pages];
}

const capabilities = { tools: {} };
const methods = {
  ...(isModern
    ? { "server/discover": () => ({ supportedVersions: [options.era], capabilities }) }
    : {
        initialize: ({ protocolVersion }) => ({
          protocolVersion: options.revision ?? protocolVersion,
          capabilities,
          serverInfo: { name: "mock", version: "1" },
        }),
        ping: () => ({}),
      }),
  ...(options.ignoresDiscover && { "server/discover": waitForever }),
  "tools/list": listTools,
  "tools/call"({ name, arguments: input }, context) {
    logEvent("call", { name });
    return options.tools ? createTextResult(name) : tools[name](input, context);
  },
};

let isFirst = true;

async function handleMessage(context) {
  const { id, method, params = {}, result } = JSON.parse(context.line);
  const send = (message) => context.write(JSON.stringify({ jsonrpc: "2.0", ...message }));

  if (options.requiresInitialize && isFirst && method !== "initialize") process.exit(1);
  isFirst = false;
  logEvent(method, { params });
  if (method === "notifications/cancelled") process.emit(`cancel ${params.requestId}`);
  if (method === undefined) pendingElicitations.get(id)(result);
  if (method === undefined || id === undefined) return;
  try {
    if (!methods[method]) throw { code: -32601, message: "Method not found" };
    const value = await methods[method](params, { ...context, id, params, send });
    if (typeof value !== "string") send({ id, result: value });
    else context.write(`{"jsonrpc":"2.0","id":${id},"result":${value}}`);
  } catch (error) {
    send({ id, error });
  }
}

const sessions = new Set();

async function handleHttpRequest(request, out) {
  const { headers, url, method } = request;
  const line = await text(request);
  const session = headers["mcp-session-id"];
  const token = options.tokenFile ? readFileSync(options.tokenFile, "utf8") : options.token;

  if (token && headers.authorization !== `Bearer ${token}`) {
    const challenge = { "www-authenticate": 'Bearer error="invalid_token"' };
    return out.writeHead(401, challenge).end(`Not valid: ${headers.authorization}`);
  }
  if (session && !sessions.has(session)) return out.writeHead(404).end();
  if (method !== "POST") return out.writeHead(405).end();

  const message = JSON.parse(line);
  if (message.method === "initialize" && !isModern) {
    const id = randomUUID();
    sessions.add(id);
    out.setHeader("mcp-session-id", id);
  }
  out.setHeader("content-type", "text/event-stream");
  out.statusCode = message.method && "id" in message ? 200 : 202;
  out.on("close", () => out.writableEnded || logEvent("disconnected"));
  await handleMessage({
    line,
    headers,
    url,
    out,
    write: (data) => out.write(`data: ${data}\r\n\r\n`),
  });
  out.end();
}

while (options.startFile && !existsSync(options.startFile)) await sleep(10);
if (options.transport === "http") {
  listenOnLoopback(handleHttpRequest);
} else {
  const out = process.stdout.on("error", () => {});
  const write = (data) => out.write(`${data}\n`);
  createInterface(process.stdin)
    .on("line", (line) => handleMessage({ line, out, write }))
    .on("close", () => {
      logEvent("end of input");
      if (!options.ignoresShutdown) process.exit();
    });
}
if (options.ignoresShutdown) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
}
