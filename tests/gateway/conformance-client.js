// The client that the conformance suite runs: toolcrib as the gateway to the suite's server.
// This script replaces only the agent: it calls each tool and accepts each elicitation.
import {
  createFixture,
  createInitializeRequest,
  createLegacyRequest,
  getResultText,
  serveLines,
} from "../server/support.js";

const { MCP_CONFORMANCE_CONTEXT: context = "{}" } = process.env;
const cleanups = [];
// The suite runs all scenarios at once, so a response can take longer than the default probe allows.
const suite = { url: process.argv.at(-1), startup_timeout_sec: 1200 };
const workspace = createFixture(
  { after: (cleanup) => cleanups.push(cleanup) },
  { servers: { suite } },
);
const { sendRequest } = serveLines(workspace, ["--direct", "*"]);

async function callGateway(method, params) {
  let reply = await sendRequest(createLegacyRequest(method, params));
  while (reply.method) {
    reply = await sendRequest({
      jsonrpc: "2.0",
      id: reply.id,
      result: { action: "accept", content: {} },
    });
  }
  return reply.result;
}

await sendRequest(createInitializeRequest(undefined, { elicitation: {} }));
const search = { name: "tool_search", arguments: { query: "any" } };
while (/Still starting/.test(getResultText(await callGateway("tools/call", search))));

const tools = (await callGateway("tools/list")).tools.slice(3);
const inputs = {
  add_numbers: { a: 2, b: 3 },
  valid_tool: { region: "us-west1" },
  json_schema_echo: {
    schema: tools.find(({ name }) => name === "json_schema_2020_12_tool")?.inputSchema,
  },
};
const calls =
  JSON.parse(context).toolCalls ?? tools.map(({ name }) => ({ name, arguments: inputs[name] }));
for (const call of calls)
  console.log(call.name, JSON.stringify(await callGateway("tools/call", call)));
for (const cleanup of cleanups) await cleanup();
