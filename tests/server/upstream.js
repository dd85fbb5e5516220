// A stateless MCP server on stdio, with the tools that the conformance suite expects and a few more.
// It logs its start, calls and cancellations to $LOG, and delays responses until $GATE exists.
// With $CONTENTS it also has those of upstream-contents.js, and it sends any $INSTRUCTIONS.
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { createContents } from "./upstream-contents.js";

const { LOG, GATE, CONTENTS, INSTRUCTIONS } = process.env;
const writeLog = (line) => LOG && appendFileSync(LOG, `${line}\n`);
const sendMessage = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

const createObjectSchema = (properties = {}) => ({ type: "object", properties });
const createTextResult = (text) => ({ content: [{ type: "text", text }] });
const string = { type: "string" };
const image = {
  type: "image",
  mimeType: "image/png",
  data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==",
};
const resource = {
  type: "resource",
  resource: { uri: "test://a", mimeType: "text/plain", text: "a" },
};
const titledOptions = [
  { const: "a", title: "A" },
  { const: "b", title: "B" },
];

/** Creates a tool that elicits each of `forms`, one per round, and returns the last response. */
const createElicitingTool =
  (forms) =>
  ({ inputResponses, requestState }) => {
    const keys = Object.keys(forms);
    const response = inputResponses?.[requestState];
    const key = keys[Math.max(0, keys.indexOf(requestState) + (response ? 1 : 0))];
    if (key === undefined) return createTextResult(`state-ok ${JSON.stringify(response)}`);
    const params = {
      message: `Please give ${key}`,
      requestedSchema: createObjectSchema(forms[key]),
    };
    const inputRequests = { [key]: { method: "elicitation/create", params } };
    return { resultType: "input_required", requestState: key, inputRequests };
  };

/** The filter of each open `subscriptions/listen`, by request id. */
const listeners = new Map();

function notify(method, params = {}) {
  for (const [id, filter] of listeners) {
    const isRequested = params.uri
      ? filter.resourceSubscriptions?.includes(params.uri)
      : filter[`${method.split("/")[1]}ListChanged`];
    const _meta = { "io.modelcontextprotocol/subscriptionId": id };
    if (isRequested) sendMessage({ method, params: { ...params, _meta } });
  }
}

const contents = CONTENTS ? createContents({ image, notify, createElicitingTool }) : {};

const tools = {
  ...contents.tools,
  test_simple_text: () => createTextResult("simple"),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({
    content: [{ type: "audio", mimeType: "audio/wav", data: "UklGRg==" }],
  }),
  test_embedded_resource: () => ({ content: [resource] }),
  test_multiple_content_types: () => ({
    content: [...createTextResult("mixed").content, image, resource],
  }),
  test_error_handling: () => ({ ...createTextResult("it failed"), isError: true }),
  test_logging_tool: () => createTextResult("quiet"),
  async test_tool_with_progress({ _meta: { progressToken } }) {
    for (const progress of [0, 50, 50, 100]) {
      sendMessage({
        method: "notifications/progress",
        params: { progressToken, progress, total: 100 },
      });
      await sleep(20);
    }
    return createTextResult("done");
  },
  test_missing_capability() {
    throw {
      code: -32021,
      message: "Needs sampling",
      data: { requiredCapabilities: { sampling: {} } },
    };
  },
  test_trigger_tool_change() {
    tools[`added_${Object.keys(tools).length}`] = () => createTextResult("new");
    notify("notifications/tools/list_changed");
    return createTextResult("changed");
  },
  test_elicitation: createElicitingTool({ user: { username: string, email: string } }),
  test_streaming_elicitation: createElicitingTool({ user: { name: string } }),
  test_input_required_result_elicitation: createElicitingTool({ user_name: { name: string } }),
  test_input_required_result_request_state: createElicitingTool({
    confirm: { ok: { type: "boolean" } },
  }),
  test_input_required_result_tampered_state: createElicitingTool({
    confirm: { ok: { type: "boolean" } },
  }),
  test_input_required_result_multi_round: createElicitingTool({
    step1: { name: string },
    step2: { color: string },
  }),
  test_elicitation_sep1034_defaults: createElicitingTool({
    user: {
      name: { ...string, default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { ...string, enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    },
  }),
  test_elicitation_sep1330_enums: createElicitingTool({
    choices: {
      untitledSingle: { ...string, enum: ["a", "b"] },
      titledSingle: { ...string, oneOf: titledOptions },
      legacyEnum: { ...string, enum: ["a", "b"], enumNames: ["A", "B"] },
      untitledMulti: { type: "array", items: { ...string, enum: ["a", "b"] } },
      titledMulti: { type: "array", items: { anyOf: titledOptions } },
    },
  }),
  test_region: ({ arguments: { region } }) => createTextResult(region),
  json_schema_2020_12_tool: () => createTextResult("ok"),

  exec: () => createTextResult("the upstream's exec"),
  hang: () => new Promise(() => {}),
  get_secret: () => createTextResult(`token: ${process.env.TOOLCRIB_TOKEN}`),
  return_invalid_content: () => ({ content: [], structuredContent: [1] }),
};

const definitions = {
  test_region: {
    inputSchema: createObjectSchema({ region: { ...string, "x-mcp-header": "Region" } }),
  },
  return_invalid_content: { title: null, inputSchema: {}, outputSchema: { type: "array" } },
  json_schema_2020_12_tool: {
    inputSchema: {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      ...createObjectSchema({ address: { $ref: "#/$defs/address" }, phone: string, email: string }),
      $defs: { address: { $anchor: "addressDef", ...createObjectSchema({ city: string }) } },
      allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
      if: { required: ["address"] },
      // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
      then: { required: ["phone"] },
      else: { required: ["email"] },
      additionalProperties: false,
    },
  },
};

const uncached = { ttlMs: 0, cacheScope: "private" };

const methods = {
  ...contents.methods,
  "server/discover": () => ({
    supportedVersions: ["2026-07-28"],
    capabilities: { tools: { listChanged: true }, ...contents.capabilities },
    instructions: INSTRUCTIONS,
    ...uncached,
  }),
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({
      name,
      description: `Fixture ${name}`,
      inputSchema: createObjectSchema(),
      ...definitions[name],
    })),
    ...uncached,
  }),
  "tools/call"(params) {
    writeLog(`call ${params.name}`);
    return tools[params.name](params);
  },
  "subscriptions/listen"({ notifications }, id) {
    const _meta = { "io.modelcontextprotocol/subscriptionId": id };
    sendMessage({
      method: "notifications/subscriptions/acknowledged",
      params: { _meta, notifications },
    });
    listeners.set(id, notifications);
    return new Promise(() => {});
  },
};

async function handleMessage({ id, method, params }) {
  if (method === "notifications/cancelled" && !listeners.delete(params.requestId)) {
    writeLog("cancelled");
  }
  if (id === undefined) return;
  try {
    if (!methods[method]) throw { code: -32601, message: "Method not found" };
    while (GATE && !existsSync(GATE)) await sleep(20);
    sendMessage({ id, result: { resultType: "complete", ...(await methods[method](params, id)) } });
  } catch (error) {
    sendMessage({ id, error });
  }
}

writeLog("started");
createInterface(process.stdin)
  .on("line", (line) => handleMessage(JSON.parse(line)))
  .on("close", () => process.exit());
