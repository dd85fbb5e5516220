// Runs toolcrib as the gateway to the scripted mock.js, or to sdk-server.js on the official SDKs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { LEGACY, LONG_YIELD_PRAGMA } from "../server/support.js";
import { createWorkspace, openCrib, runCell, runCli, writeFiles } from "../support/harness.js";

export {
  CONNECTION_MODES,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
  ZERO_YIELD_PRAGMA,
} from "../server/support.js";

const tempDirectory = mkdtempSync(join(tmpdir(), "toolcrib-test-"));
process.once("exit", () => rmSync(tempDirectory, { recursive: true, force: true, maxRetries: 3 }));
process.env.XDG_CACHE_HOME = tempDirectory;
process.env.G_DEBUG = "fatal-warnings";

export const cacheDir = join(tempDirectory, "toolcrib/mcp");

/**
 * Returns a server's `entry` for mcp.json, and `getEvents(kind)`, which reads its event log.
 * `options` are passed to the script. An HTTP server runs until the test ends, and has `restart()`.
 */
export async function startServer(t, { script = "mock.js", entry = {}, ...options } = {}) {
  const { era = LEGACY, transport = "stdio" } = options;
  const path = join(mkdtempSync(join(tempDirectory, "server-")), "log");
  const buildArgs = (port) => [
    join(import.meta.dirname, script),
    JSON.stringify({ ...options, era, transport, port, log: path }),
  ];
  const getEvents = (kind) =>
    (existsSync(path) ? readFileSync(path, "utf8") : "")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((event) => event.kind === kind);
  if (transport === "stdio") {
    return { getEvents, entry: { command: process.execPath, args: buildArgs(), ...entry } };
  }

  let child;
  let exited;
  async function startProcess(port) {
    child = spawn(process.execPath, buildArgs(port), { stdio: ["ignore", "pipe", "ignore"] });
    exited = once(child, "exit");
    return Number(await once(createInterface(child.stdout), "line"));
  }
  const stopProcess = () => {
    child.kill("SIGKILL");
    return exited;
  };
  t.after(stopProcess);
  const port = await startProcess(0);
  const restartProcess = () => stopProcess().then(() => startProcess(port));
  return {
    getEvents,
    stopProcess,
    restartProcess,
    entry: { url: `http://127.0.0.1:${port}/mcp`, ...entry },
  };
}

/** Definitions for the `tools` of mock.js. */
export const createToolList = (...names) => names.map((name) => ({ name }));

const buildConfigFiles = (servers) => ({
  "mcp.json": {
    mcpServers: Object.fromEntries(
      Object.entries(servers).map(([name, server]) => [name, server.entry ?? server]),
    ),
  },
});

/** Opens a JS client for `servers`, which are startServer() results or mcp.json entries. */
export async function openGateway(t, servers, { agentFiles, ...options } = {}) {
  const crib = await openCrib(t, {
    agentFiles: { ...buildConfigFiles(servers), ...agentFiles },
    ...options,
  });
  const evaluate = async (code) =>
    JSON.parse(await runCell(crib, `${LONG_YIELD_PRAGMA}text(JSON.stringify(await (${code})))`));
  return Object.assign(crib, {
    evaluate,
    getResultText: (code) => evaluate(`(await ${code}).content[0].text`),
    getErrorMessage: (code) =>
      evaluate(`(${code}).then(() => "no error", (error) => error.message)`),
    setServers: (others) => writeFiles(crib.agentDir, buildConfigFiles(others)),
  });
}

/** Creates a workspace for running the CLI with `servers`. */
export function openShell(t, servers, agentFiles) {
  const workspace = createWorkspace(t, {
    agentFiles: { ...buildConfigFiles(servers), ...agentFiles },
  });
  const runCommand = (args, env) => runCli(args, { ...workspace, env });
  const listToolNames = async (env) =>
    JSON.parse((await runCommand(["list", "--json"], env)).stdout).map(({ name }) => name);
  const setServers = (others) => writeFiles(workspace.agentDir, buildConfigFiles(others));
  return { ...workspace, runCommand, listToolNames, setServers };
}
