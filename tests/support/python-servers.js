// Installs the MCP servers of python-servers.txt from PyPI into a virtual environment, once.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { root } from "./harness.js";

const requirements = join(import.meta.dirname, "python-servers.txt");
const directory = resolve(root, process.env.TOOLCRIB_PYTHON_SERVERS ?? "build-python-servers");
const stamp = join(directory, "installed-from.txt");

function installServers() {
  if (existsSync(stamp) && readFileSync(stamp).equals(readFileSync(requirements))) return;
  execFileSync("python3", ["-m", "venv", directory]);
  const options = ["--quiet", "--no-deps", "--only-binary=:all:", "--requirement", requirements];
  execFileSync(join(directory, "bin/pip"), ["install", ...options]);
  copyFileSync(requirements, stamp);
}

/** An `mcpServers` entry for `program`: mcp-server-git, mcp-server-time or mcp-alchemy. */
export function createPythonServerEntry(program, args = [], env = {}) {
  installServers();
  return { command: join(directory, "bin", program), args, env };
}
