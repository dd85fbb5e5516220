// The memory of ten sessions over five real servers: direct, and shared through toolcrib.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectTo, createReferenceServerEntry, LEGACY } from "../tests/server/support.js";
import { createPythonServerEntry } from "../tests/support/python-servers.js";
import { binary, makeAgentDir, PRAGMA } from "./support/crib.js";
import { listProcessTree, readPssMiB } from "./support/proc.js";
import { printTable } from "./support/table.js";

const SESSION_COUNT = 10;
const cwd = makeAgentDir();
execFileSync("git", ["init", "--quiet", cwd]);

/** Each server's entry, and the name and arguments of one call. */
const SERVERS = {
  filesystem: [createReferenceServerEntry("filesystem", [cwd]), "list_directory", { path: cwd }],
  memory: [createReferenceServerEntry("memory"), "read_graph", {}],
  everything: [createReferenceServerEntry("everything"), "echo", { message: "hello" }],
  git: [createPythonServerEntry("mcp-server-git"), "git_status", { repo_path: cwd }],
  time: [createPythonServerEntry("mcp-server-time"), "get_current_time", { timezone: "UTC" }],
};

async function connectAndCall(entry, name, input) {
  const client = await connectTo({ ...entry, cwd, stderr: "ignore" }, LEGACY);
  const result = await client.callTool({ name, arguments: input });
  assert.ok(!result.isError, JSON.stringify(result));
  return client;
}

const openDirectSession = () =>
  Promise.all(Object.values(SERVERS).map((server) => connectAndCall(...server)));

function createSharedSessionOpener() {
  const servers = Object.entries(SERVERS);
  const mcpServers = Object.fromEntries(
    servers.map(([name, [entry]]) => [name, { ...entry, shared: true }]),
  );
  const agentDir = makeAgentDir();
  writeFileSync(join(agentDir, "mcp.json"), JSON.stringify({ mcpServers }));
  const calls = servers.map(
    ([name, [, tool, input]]) => `await tools.mcp__${name}__${tool}(${JSON.stringify(input)});`,
  );
  const code = PRAGMA + calls.join("\n");
  const env = { XDG_CACHE_HOME: agentDir, XDG_RUNTIME_DIR: agentDir };
  const entry = { command: binary, args: ["mcp", "--agent-dir", agentDir], env };
  return async () => [await connectAndCall(entry, "exec", { code })];
}

/** A holder is a descendant of the session that started it, so it is counted. */
async function measureSessions(openSession) {
  const clients = [];
  for (let i = 0; i < SESSION_COUNT; i++) clients.push(...(await openSession()));
  const pids = clients.flatMap((client) => listProcessTree(client.transport.pid));
  const pssMiB = readPssMiB(pids);
  await Promise.all(clients.map((client) => client.close()));
  return { processCount: pids.length, pssMiB };
}

const direct = await measureSessions(openDirectSession);
const shared = await measureSessions(createSharedSessionOpener());
printTable(
  "Shared servers",
  `${SESSION_COUNT} sessions that have each called ${Object.keys(SERVERS).join(", ")}. ` +
    "The PSS of every process but the agents.",
  ["Sessions", "Processes", "MiB", "Of direct"],
  Object.entries({ direct, 'toolcrib, "shared": true': shared }).map(
    ([name, { processCount, pssMiB }]) => [
      name,
      processCount,
      pssMiB,
      `${Math.round((100 * pssMiB) / direct.pssMiB)}%`,
    ],
  ),
);
