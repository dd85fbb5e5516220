// Real catalogs for the search tests, read from the programs that own them.
import { join } from "node:path";
import * as pi from "@earendil-works/pi-coding-agent";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { root } from "../support/harness.js";

/** Pi's built-in tools. */
export const piTools = [
  pi.createReadToolDefinition,
  pi.createBashToolDefinition,
  pi.createPowerShellToolDefinition,
  pi.createEditToolDefinition,
  pi.createWriteToolDefinition,
  pi.createGrepToolDefinition,
  pi.createFindToolDefinition,
  pi.createLsToolDefinition,
]
  .map((create) => create(root))
  .map(({ name, description, parameters }) => ({ name, description, parameters }));

async function listServerTools(server, ...args) {
  const script = join(root, `node_modules/@modelcontextprotocol/server-${server}/dist/index.js`);
  const client = new Client({ name: "test", version: "1" });
  const options = { command: process.execPath, args: [script, ...args], stderr: "ignore" };
  await client.connect(new StdioClientTransport(options));
  const { tools } = await client.listTools();
  await client.close();
  return tools.map(({ name, description, inputSchema }) => ({
    name: `mcp__${server}__${name.replaceAll("-", "_")}`,
    namespace: `mcp__${server}`,
    description,
    parameters: inputSchema,
  }));
}

/** Lists the tools of the three reference MCP servers. */
export async function listReferenceTools() {
  const lists = [
    listServerTools("filesystem", root),
    listServerTools("memory"),
    listServerTools("everything"),
  ];
  return (await Promise.all(lists)).flat();
}
