// The shipped nginx configuration and systemd command line, with real nginx, TLS and two replicas.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { request } from "node:https";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { defineShellTool, root, waitUntil, writeFiles } from "../support/harness.js";
import {
  createFixture,
  createHeaders,
  createInitializeRequest,
  createLegacyRequest,
  createModernCall,
  createModernRequest,
  createUpstreamEntry,
  getCellId,
  getResultText,
  LONG_YIELD_PRAGMA,
  sendHttpRequest,
  serveHttp,
} from "./support.js";

const PUBLIC_HOST = "toolcrib.example.org";
const TOKENS = Array.from({ length: 50 }, (_, index) => `token-of-client-number-${index}`);
const readShippedFile = (name) => readFileSync(join(root, "packaging/team", name), "utf8");

// It records the replica, which is its parent process. With "hold" it then waits for a file.
const REPLICA_TOOL = defineShellTool(
  'echo "$1" >>calls; while [ "$1" = hold ] && [ ! -e release ]; do sleep 0.5; done; echo $PPID',
);

async function findFreePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function startReplica(fixture) {
  const values = { LISTEN_HOST: "127.0.0.1", PUBLIC_HOST, "%i": "0", "%d": fixture.cwd };
  const [, , ...args] = readShippedFile("toolcrib@.service")
    .replace("\\\n", "")
    .match(/^ExecStart=(.*)/m)[1]
    .replace(/\$\{(\w+)\}|%\w/g, (match, name) => values[name ?? match])
    .split(/ +/);
  return serveHttp(fixture, args, {});
}

/** Runs nginx on the shipped configuration, with the addresses and paths that a user would set. */
async function startNginx(fixture, replicas) {
  const port = await findFreePort();
  const site = readShippedFile("nginx.conf")
    .replace(/:810(\d)/g, (_, number) => `:${new URL(replicas[number - 1].url).port}`)
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replaceAll("/etc/toolcrib", fixture.cwd);
  const temporaryPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((name) => `${name}_temp_path ${fixture.resolvePath(name)};`)
    .join(" ");
  writeFiles(fixture.cwd, {
    "nginx.conf": `daemon off; pid ${fixture.resolvePath("nginx.pid")}; events {}
      http { access_log off; ${temporaryPaths}\n${site} }`,
  });
  chmodSync(dirname(fixture.cwd), 0o755);
  const subject = ["-subj", `/CN=${PUBLIC_HOST}`, "-addext", `subjectAltName=DNS:${PUBLIC_HOST}`];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
  execFileSync(
    "openssl",
    ["req", "-x509", ...key, ...subject, "-keyout", "key.pem", "-out", "certificate.pem"],
    { cwd: fixture.cwd, stdio: "pipe" },
  );

  const nginx = spawn(
    "nginx",
    ["-c", fixture.resolvePath("nginx.conf"), "-e", fixture.resolvePath("error.log")],
    {
      env: { PATH: `${process.env.PATH}:/usr/sbin` },
      stdio: ["ignore", "ignore", "inherit"],
    },
  );
  const closed = once(nginx, "close");
  fixture.addCleanup(() => nginx.kill() && closed);

  async function sendRequest(path, message, token, sessionId) {
    const headers = { host: PUBLIC_HOST, ...(message && createHeaders(message, token)) };
    if (sessionId) headers["mcp-session-id"] = sessionId;
    const method = message ? "POST" : "GET";
    const ca = fixture.read("certificate.pem");
    const outgoing = request({ host: "127.0.0.1", port, path, method, headers, ca });
    const [response] = await once(outgoing.end(message && JSON.stringify(message)), "response");
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  await waitUntil(async () => (await sendRequest("/health").catch(() => ({}))).status === 200);
  return sendRequest;
}

async function startTeam(t) {
  const fixture = createFixture(t, { files: { "dynamic-tools/replica.toml": REPLICA_TOOL } });
  writeFiles(fixture.cwd, { tokens: TOKENS.join("\n") });
  const replicas = await Promise.all([startReplica(fixture), startReplica(fixture)]);
  const sendRequest = await startNginx(fixture, replicas);

  async function callTool(token, name, args) {
    const { status, body } = await sendRequest("/mcp", createModernCall(name, args), token);
    return status === 200 ? JSON.parse(body).result : { content: [{ text: `${status} ${body}` }] };
  }
  const getReplicaPid = (result) => Number(getResultText(result).match(/^\d+$/m)?.[0]);
  const findReplica = async (token) =>
    getReplicaPid(
      await callTool(token, "exec", { code: `${LONG_YIELD_PRAGMA}text(await tools.replica())` }),
    );
  async function startHeldCell(token) {
    const code = 'const pid = tools.replica("hold"); yield_control(); text(await pid)';
    return getCellId(await callTool(token, "exec", { code }));
  }
  const waitForCell = (token, cellId) =>
    callTool(token, "wait", { cell_id: cellId, yield_time_ms: 50_000 });
  const countHeldCalls = () => fixture.read("calls")?.match(/hold/g)?.length ?? 0;
  const releaseCalls = () => writeFiles(fixture.cwd, { release: "" });

  return {
    replicas,
    sendRequest,
    callTool,
    getReplicaPid,
    findReplica,
    startHeldCell,
    waitForCell,
    countHeldCalls,
    releaseCalls,
  };
}

test("each wait reaches its cell, and a lost replica affects only its own clients", async (t) => {
  const team = await startTeam(t);
  const [lostPid, keptPid] = team.replicas.map(({ child }) => child.pid);
  const homePids = await Promise.all(TOKENS.map(team.findReplica));
  assert.deepEqual(new Set(homePids), new Set([lostPid, keptPid]));

  const cellIds = await Promise.all(TOKENS.map(team.startHeldCell));
  for (const [index, token] of TOKENS.entries()) {
    const result = await team.callTool(token, "wait", {
      cell_id: cellIds[index],
      yield_time_ms: 0,
    });
    assert.equal(getCellId(result), cellIds[index]);
  }
  const interrupted = team.callTool(TOKENS[homePids.indexOf(lostPid)], "exec", {
    code: `${LONG_YIELD_PRAGMA}await tools.replica("hold")`,
  });
  await waitUntil(() => team.countHeldCalls() === TOKENS.length + 1);

  await team.replicas[0].killServer();
  assert.match(getResultText(await interrupted), /^502 The toolcrib replica failed.*may have run/);
  team.releaseCalls();
  for (const [index, token] of TOKENS.entries()) {
    const result = await team.waitForCell(token, cellIds[index]);
    if (homePids[index] === keptPid) assert.equal(team.getReplicaPid(result), keptPid);
    else assert.match(getResultText(result), /^Script failed.*id is unknown/s);
    assert.equal(await team.findReplica(token), keptPid);
  }
  assert.equal(team.countHeldCalls(), TOKENS.length + 1);

  await team.replicas[1].killServer();
  const refused = await team.callTool(TOKENS[0], "exec", { code: "text(1)" });
  assert.match(getResultText(refused), /^503 No toolcrib replica.*did not run/);
});

test("a draining replica finishes its cells, and new cells run on the other", async (t) => {
  const team = await startTeam(t);
  const [token] = TOKENS;
  const homePid = await team.findReplica(token);
  const home = team.replicas.find(({ child }) => child.pid === homePid);
  const other = team.replicas.find((replica) => replica !== home);
  const cellId = await team.startHeldCell(token);
  const getHealth = async ({ url }) => (await fetch(new URL("/health", url))).status;

  home.child.kill("SIGTERM");
  await waitUntil(async () => (await getHealth(home)) === 503);
  assert.equal(await getHealth(other), 200);
  assert.equal(await team.findReplica(token), other.child.pid);

  // A session that is opened now is on the other replica, and a wait in it still reaches the cell.
  const { headers } = await team.sendRequest("/mcp", createInitializeRequest(), token);
  const waitRequest = createLegacyRequest("tools/call", {
    name: "wait",
    arguments: { cell_id: cellId, yield_time_ms: 0 },
  });
  const { body } = await team.sendRequest("/mcp", waitRequest, token, headers["mcp-session-id"]);
  assert.equal(getCellId(JSON.parse(body).result), cellId);

  await other.killServer();
  const refused = await team.callTool(token, "exec", { code: "text(1)" });
  assert.match(getResultText(refused), /^503 No toolcrib replica.*did not run/);

  team.releaseCalls();
  assert.equal(team.getReplicaPid(await team.waitForCell(token, cellId)), homePid);
  assert.equal(await home.exited, 0);
});

test("a draining replica finishes a request that is not a tool call", async (t) => {
  const fixture = createFixture(t);
  const env = { CONTENTS: "1", LOG: fixture.resolvePath("log"), GATE: fixture.resolvePath("gate") };
  fixture.setServers({ slow: createUpstreamEntry(env) });
  const { url, child, exited } = await serveHttp(fixture);
  const message = createModernRequest("prompts/get", { name: "slow.test_simple_prompt" });
  const response = sendHttpRequest(url, message);
  await waitUntil(() => fixture.read("log"));

  child.kill("SIGTERM");
  await waitUntil(async () => (await fetch(new URL("/health", url))).status === 503);
  writeFiles(fixture.cwd, { gate: "" });
  assert.equal((await response).result.messages[0].content.text, "simple from fixture");
  assert.equal(await exited, 0);
});

test("draining ends at --drain-timeout", async (t) => {
  const fixture = createFixture(t);
  const { url, child, exited } = await serveHttp(fixture, ["--drain-timeout", "1"]);
  const code = "yield_control(); await new Promise((resolve) => setTimeout(resolve, 1e6))";
  const message = createModernCall("exec", { code });
  const options = {
    method: "POST",
    headers: createHeaders(message),
    body: JSON.stringify(message),
  };

  assert.ok(getCellId((await (await fetch(url, options)).json()).result));
  child.kill("SIGTERM");
  assert.equal(await exited, 0);
});
