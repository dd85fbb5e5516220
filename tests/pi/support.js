// Shared helpers for the tests of the Pi extension.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { binary, build, createWorkspace, root } from "../support/harness.js";
import { runPiToCompletion, startPi } from "../support/pi-driver.js";

const EXTENSION = join(root, "js/pi/extension.ts");
export const SERVER = join(root, "node_modules/.bin/mcp-server-everything");

// Pi caches compiled code in TMPDIR, which shortens its startup.
const TMPDIR = join(build, "pi-tmp");
mkdirSync(TMPDIR, { recursive: true });

const sanitizerVariables = Object.entries(process.env).filter(([name]) =>
  /SAN_OPTIONS$|^G_SLICE$/.test(name),
);

/** Returns options for pi-driver.js with toolcrib and the extensions named in `fixtures`. */
export function createPiOptions({ fixtures = ["tools"], env, ...options }) {
  const others = fixtures.map((name) => join(import.meta.dirname, "fixtures", `${name}.js`));
  return {
    extensions: [EXTENSION, ...others],
    env: { TOOLCRIB_BINARY: binary, TMPDIR, ...Object.fromEntries(sanitizerVariables), ...env },
    ...options,
  };
}

/** Runs a headless Pi with toolcrib, and asserts that it exits cleanly. */
export async function runPi(options) {
  const result = await runPiToCompletion(createPiOptions(options));
  assert.equal(result.exitCode, 0, result.stderr);
  assert.doesNotMatch(result.stderr, /Extension error|CRITICAL/);
  return result;
}

/** Runs `body` on a Pi in RPC mode, and asserts that no extension error occurred. */
export async function runPiRpc(options, body) {
  const pi = await startPi(createPiOptions(options));
  try {
    await body(pi);
  } finally {
    await pi.waitForExit();
  }
  assert.deepEqual(
    pi.events.filter(({ type }) => type === "extension_error"),
    [],
  );
}

/** Returns a directory for `root` that is removed after the test `t`. */
export const createRootDirectory = (t) => createWorkspace(t).dir;

export const createExecStep = (code, inputs) => ({ tool: "exec", args: { code, inputs } });
export const createSearchStep = (query, limit) => ({ tool: "tool_search", args: { query, limit } });
export const done = { say: "done" };

/** Returns an exec step that yields immediately. */
export const execInBackground = (code, more) =>
  createExecStep(`// @exec: ${JSON.stringify({ yield_time_ms: 0, ...more })}\n${code}`);

export const parseCellId = ({ text }) => /^Script running with cell ID (\w+)/.exec(text)[1];

/** A step that waits on the cell of the result at `index`. */
export const createWaitStep = (index, args) => (results) => ({
  tool: "wait",
  args: { cell_id: parseCellId(results[index]), yield_time_ms: 30_000, ...args },
});

/** A definition that runs `script` in sh, with the input as $1. */
export const defineShellTool = (name, script, more = "") => ({
  [`dynamic-tools/${name}.toml`]: `usage = "await tools.${name}(input)"
command = "sh"
args = ["-c", '''${script}''', "sh"]
${more}`,
});

/** `tools.hold(name)` returns once the project has a file of that name. */
export const HOLD = defineShellTool(
  "hold",
  'until [ -e "$1" ]; do sleep 0.02; done; echo "saw $1"',
);

export const createXsettings = ({ deferred = [], placed = [] }, more = "") => ({
  "xsettings.toml": `[tools]
pi-tool-search.tools = ${JSON.stringify(deferred)}
pi-code-mode.tools = ${JSON.stringify(placed)}
${more}`,
});

/** Returns the part of a request that a provider's prompt cache covers. */
export const getCachedPrefix = ({ system, systemUpdates, tools }) =>
  JSON.stringify({ system, systemUpdates, tools });

export const countPromptBytes = ({ system, tools }) =>
  Buffer.byteLength(system + JSON.stringify(tools));
