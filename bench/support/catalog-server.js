// catalog-server.js FILE NAMESPACE: an MCP server that lists a namespace of a retrieval set's tools.
import { readFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { parseLines } from "./retrieval.js";

const [path, namespace] = process.argv.slice(2);
const tools = parseLines(readFileSync(path, "utf8"))
  .filter((tool) => tool.namespace === namespace)
  .map(({ name, description, parameters }) => ({
    name: name.slice(`${namespace}__`.length),
    description,
    inputSchema: parameters,
  }));

const server = new Server({ name: namespace, version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
await server.connect(new StdioServerTransport());
