// Starts `toolcrib mcp` and connects to it, with the official clients or with raw messages.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { binary, createWorkspace, defineShellTool, root, writeFiles } from "../support/harness.js";

export const MODERN = "2026-07-28";
export const LEGACY = "2025-11-25";
export const TOKEN = "first-secret-token";

/** Each era over each transport. */
export const CONNECTION_MODES = [LEGACY, MODERN].flatMap((era) =>
  ["stdio", "http"].map((transport) => ({ era, transport, name: `${era} over ${transport}` })),
);

const COMMANDS = {
  "dynamic-tools/upper.toml": defineShellTool(
    'printf %s "$1" | tr a-z A-Z',
    'description = "Converts text to upper case."',
  ),
  // Writes its pid to the named file, and runs until a file with that name plus ".go" exists.
  "dynamic-tools/hold.toml": defineShellTool(
    'echo $$ >"$1~"; mv "$1~" "$1"; until [ -e "$1.go" ]; do sleep 0.02; done; echo released',
  ),
  "dynamic-tools/wipe.toml": defineShellTool('echo "$1" >>wiped; echo "wiped $1"', "ask = true"),
};

/** An `mcpServers` entry for upstream.js. */
export const createUpstreamEntry = (env = {}) => ({
  command: process.execPath,
  args: [join(import.meta.dirname, "upstream.js")],
  env,
});

/** An `mcpServers` entry for an official reference server. */
export const createReferenceServerEntry = (name, args = [], env = {}) => ({
  command: process.execPath,
  args: [
    join(root, "node_modules/@modelcontextprotocol", `server-${name}`, "dist/index.js"),
    ...args,
  ],
  env,
});

/** A workspace with `COMMANDS`, additional `files` in its agent directory, and upstream `servers`. */
export function createFixture(t, { servers, files } = {}) {
  const cleanups = [];
  t.after(async () => {
    const errors = [];
    for (const cleanup of cleanups.toReversed()) {
      await Promise.resolve()
        .then(cleanup)
        .catch((error) => errors.push(error));
    }
    assert.ifError(errors[0]);
  });
  const { dir, agentDir, cwd } = createWorkspace(t, { agentFiles: { ...COMMANDS, ...files } });
  const resolvePath = (name) => join(cwd, name);
  const fixture = {
    cwd,
    env: {
      PATH: process.env.PATH,
      HOME: dir,
      PI_CODING_AGENT_DIR: agentDir,
      G_SLICE: "always-malloc",
      G_DEBUG: "fatal-warnings",
    },
    resolvePath,
    read: (name) =>
      existsSync(resolvePath(name)) ? readFileSync(resolvePath(name), "utf8") : undefined,
    configure: (extraFiles) => writeFiles(agentDir, extraFiles),
    setServers: (mcpServers) => fixture.configure({ "mcp.json": { mcpServers } }),
    addCleanup: (cleanup) => cleanups.push(cleanup),
  };
  if (servers) fixture.setServers(servers);
  return fixture;
}

/** Caches the tool list of every upstream, with no discovery timeout. */
export const fillCache = ({ cwd, env }) =>
  execFileSync(binary, ["list"], { cwd, env, stdio: "pipe" });

function spawnServer(fixture, args, env) {
  const child = spawn(binary, ["mcp", ...args], {
    cwd: fixture.cwd,
    env: { ...fixture.env, ...env },
  });
  const exited = once(child, "close").then(([code, signal]) => code ?? signal);
  let log = "";
  child.stderr.on("data", (chunk) => {
    log += chunk;
  });
  let hasCrashed = false;
  function killServer() {
    hasCrashed = child.kill("SIGKILL");
    return exited;
  }
  fixture.addCleanup(async () => {
    if (hasCrashed) return;
    if (child.kill("SIGINT")) assert.equal(await exited, 0, log);
    assert.equal(child.signalCode, null, log);
  });
  return { child, exited, killServer, log: () => log };
}

/** Starts an HTTP server, on a free port unless `args` has `--http`. */
export async function serveHttp(fixture, args = [], env = { TOOLCRIB_TOKEN: TOKEN }) {
  const addressArgs = args.includes("--http") ? [] : ["--http", "0"];
  const server = spawnServer(fixture, [...addressArgs, ...args], env);
  const url = await new Promise((resolve, reject) => {
    server.exited.then(() => reject(new Error(server.log())));
    server.child.stderr.on("data", () => {
      const match = server.log().match(/serving MCP at (\S+)\n/);
      if (match) resolve(match[1]);
    });
  });
  return { ...server, url };
}

/** Starts a stdio server, for a test that reads and writes raw lines. */
export function serveLines(fixture, args = [], env = {}) {
  const server = spawnServer(fixture, args, env);
  const lines = createInterface(server.child.stdout)[Symbol.asyncIterator]();
  const write = (line) => server.child.stdin.write(line);
  const send = (message) => write(`${JSON.stringify(message)}\n`);
  const readNextMessage = async () => JSON.parse((await lines.next()).value ?? "null");
  const sendRequest = (message) => {
    send(message);
    return readNextMessage();
  };
  return { ...server, write, send, readNextMessage, sendRequest };
}

let lastId = 0;

export const createLegacyRequest = (method, params) => ({
  jsonrpc: "2.0",
  id: ++lastId,
  method,
  params,
});

export const createInitializeRequest = (protocolVersion = LEGACY, capabilities = {}) =>
  createLegacyRequest("initialize", {
    protocolVersion,
    capabilities,
    clientInfo: { name: "t", version: "1" },
  });

export const createModernRequest = (method, params = {}, capabilities = { elicitation: {} }) =>
  createLegacyRequest(method, {
    ...params,
    _meta: {
      "io.modelcontextprotocol/protocolVersion": MODERN,
      "io.modelcontextprotocol/clientCapabilities": capabilities,
      ...params._meta,
    },
  });

export const createModernCall = (name, args, extraParams) =>
  createModernRequest("tools/call", { name, arguments: args, ...extraParams });

/** The headers that a correct client sends with `message`. */
export function createHeaders(message, token = TOKEN) {
  const revision = message?.params?._meta?.["io.modelcontextprotocol/protocolVersion"];
  return {
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    ...(revision && { "mcp-protocol-version": revision, "mcp-method": message.method }),
    ...(revision && message.params.name && { "mcp-name": message.params.name }),
  };
}

/** Sends one HTTP request. A header whose value is undefined is omitted. */
export async function sendHttpRequest(url, message, { token, headers, ...options } = {}) {
  const entries = Object.entries({ ...createHeaders(message, token), ...headers });
  const outgoing = request(url, {
    method: "POST",
    headers: Object.fromEntries(entries.filter(([, value]) => value !== undefined)),
    ...options,
  });
  outgoing.on("error", () => {}); // after a rejection, the write may fail once the response has arrived
  outgoing.end(message && JSON.stringify(message));
  const [response] = await once(outgoing, "response");
  const body = await text(response);
  const isJson = response.headers["content-type"] === "application/json";
  return {
    status: response.statusCode,
    headers: response.headers,
    body,
    ...(isJson && JSON.parse(body)),
  };
}

export const getResultText = (result) => result.content.map((item) => item.text ?? "").join("\n");

function extractMatch(result, pattern) {
  assert.match(getResultText(result), pattern);
  return getResultText(result).match(pattern)[1];
}

export const getCellId = (result) => extractMatch(result, /^Script running with cell ID (\w+)/);
export const getContextHandle = (result) => extractMatch(result, /^context: (\w+)$/m);

/** Pragmas for a cell that does not yield during a test, and for one that yields immediately. */
export const LONG_YIELD_PRAGMA = '// @exec: {"yield_time_ms": 600000}\n';
export const ZERO_YIELD_PRAGMA = '// @exec: {"yield_time_ms": 0}\n';

// Imported lazily: the SDKs load slowly, and most tests need at most one.
async function loadSdk(era) {
  if (era === MODERN) {
    return {
      ...(await import("@modelcontextprotocol/client")),
      ...(await import("@modelcontextprotocol/client/stdio")),
      elicit: "elicitation/create",
      settings: { versionNegotiation: { mode: { pin: MODERN } } },
    };
  }
  return {
    ...(await import("@modelcontextprotocol/sdk/client/index.js")),
    ...(await import("@modelcontextprotocol/sdk/client/stdio.js")),
    ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
    elicit: (await import("@modelcontextprotocol/sdk/types.js")).ElicitRequestSchema,
  };
}

/** Connects the official client of `era` to the server of an `mcpServers` entry, after `prepare(client)`. */
export async function connectTo(
  { url, headers, ...server },
  era,
  { onElicit, prepare, ...options } = {},
) {
  const sdk = await loadSdk(era);
  const capabilities = onElicit ? { elicitation: { form: {}, url: {} } } : {};
  const client = new sdk.Client(
    { name: "test", version: "1" },
    { capabilities, ...sdk.settings, ...options },
  );
  if (onElicit) client.setRequestHandler(sdk.elicit, ({ params }) => onElicit(params));
  prepare?.(client);
  await client.connect(
    url
      ? new sdk.StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
      : new sdk.StdioClientTransport(server),
  );
  return client;
}

/** Connects the official client to the toolcrib at `url`, or else to a new toolcrib process. */
export async function connect(
  fixture,
  { era, transport, url, args = [], token = TOKEN, ...options },
) {
  const entry =
    transport === "stdio"
      ? { command: binary, args: ["mcp", ...args], cwd: fixture.cwd, env: fixture.env }
      : {
          url: url ?? (await serveHttp(fixture, args)).url,
          headers: { authorization: `Bearer ${token}` },
        };
  const client = await connectTo(entry, era, options);
  fixture.addCleanup(() => client.close());

  const call = (name, input, callOptions) =>
    era === MODERN
      ? client.callTool({ name, arguments: input }, callOptions)
      : client.callTool({ name, arguments: input }, undefined, callOptions);
  const exec = (code, extraParams, callOptions) =>
    call("exec", { code, ...extraParams }, callOptions);
  const wait = (cell_id, extraParams, callOptions) =>
    call("wait", { cell_id, yield_time_ms: 600000, ...extraParams }, callOptions);
  return { client, call, exec, wait };
}
