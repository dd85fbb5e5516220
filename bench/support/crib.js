// The toolcrib under test, and temporary agent directories for it.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { open } from "toolcrib";

export const root = resolve(import.meta.dirname, "../..");
export const buildDir = resolve(root, process.env.TOOLCRIB_BUILD ?? "build");
process.env.TOOLCRIB_BINARY ??= join(buildDir, "toolcrib");
export const binary = process.env.TOOLCRIB_BINARY;

/** A pragma that prevents a timed cell from yielding and its output from being truncated. */
export const PRAGMA = '// @exec: {"yield_time_ms": 50000, "max_output_tokens": 100000}\n';

const tempDirectory = mkdtempSync(join(tmpdir(), "toolcrib-bench-"));
process.once("exit", () => rmSync(tempDirectory, { recursive: true }));

/** Creates a temporary agent directory with a command tool for each `{ name: fields }`. */
export function makeAgentDir(tools = {}) {
  const agentDir = mkdtempSync(join(tempDirectory, "agent-"));
  mkdirSync(join(agentDir, "dynamic-tools"));
  for (const [name, fields] of Object.entries(tools)) {
    const lines = Object.entries({ usage: `await tools.${name}(input)`, ...fields }).map(
      ([key, value]) => `${key} = ${JSON.stringify(value)}\n`,
    );
    writeFileSync(join(agentDir, "dynamic-tools", `${name}.toml`), lines.join(""));
  }
  return agentDir;
}

export const openCrib = (agentDir) => open({ agentDir, cwd: agentDir });

/** Returns the text items of a reply, one per line. */
export const getOutputText = (reply) => reply.output.map((item) => item.text).join("\n");
