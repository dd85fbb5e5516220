// One interface over toolcrib's frontends. Opening one on an agent directory returns an object
// whose exec(code, inputs), wait(cellId) and search(query) resolve to the reply's text. The CLI has
// no wait(), and no session that outlives a cell.
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { binary, openCrib } from "./crib.js";

const joinText = ({ content }) => content.map((item) => item.text).join("\n");

function openShell(agentDir) {
  async function runCommand(args, input) {
    const running = promisify(execFile)(binary, ["--agent-dir", agentDir, ...args], {
      cwd: agentDir,
      maxBuffer: Infinity,
    });
    running.child.stdin.end(input);
    return (await running).stdout;
  }
  return {
    exec(code, inputs = {}) {
      const flags = Object.entries(inputs).map(([name, text]) => `--input=${name}=${text}`);
      return runCommand(["exec", ...flags, "-"], code);
    },
    search: (query) => runCommand(["search", query]),
    close() {},
  };
}

async function openClient(agentDir) {
  const crib = await openCrib(agentDir);
  return {
    exec: async (code, inputs) => joinText(await crib.exec(code, { inputs })),
    wait: async (cellId) => joinText(await crib.wait(cellId)),
    search: async (query) => (await crib.search(query)).map(({ name }) => name).join("\n"),
    close: () => crib.close(),
  };
}

async function openMcp(transport, onClosed) {
  const connection = new Client({ name: "bench", version: "1" });
  await connection.connect(transport);
  const callTool = async (name, args) =>
    joinText(await connection.callTool({ name, arguments: args }));
  return {
    exec: (code, inputs) => callTool("exec", { code, inputs }),
    wait: (cell_id) => callTool("wait", { cell_id }),
    search: (query) => callTool("tool_search", { query }),
    close: () => connection.close().then(onClosed),
  };
}

function openMcpStdio(agentDir) {
  const args = ["mcp", "--agent-dir", agentDir];
  return openMcp(
    new StdioClientTransport({ command: binary, args, cwd: agentDir, env: process.env }),
  );
}

async function openMcpHttp(agentDir) {
  const token = randomUUID();
  const server = spawn(binary, ["mcp", "--agent-dir", agentDir, "--http", "0"], {
    cwd: agentDir,
    env: { ...process.env, TOOLCRIB_TOKEN: token },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const stopServer = () => server.kill();
  process.once("exit", stopServer);

  const [line] = await once(createInterface(server.stderr), "line");
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const url = new URL(line.match(/http:\S+/)?.[0] ?? line);
  return openMcp(new StreamableHTTPClientTransport(url, { requestInit }), () => {
    process.off("exit", stopServer);
    stopServer();
  });
}

export const frontends = {
  Shell: openShell,
  "JS client": openClient,
  "MCP stdio": openMcpStdio,
  "MCP HTTP": openMcpHttp,
};
