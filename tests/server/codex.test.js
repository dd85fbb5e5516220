// The real Codex as the client. Its model is a scripted server on loopback, and every other
// network feature is disabled.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { binary, defineShellTool, root } from "../support/harness.js";
import {
  createFixture,
  createReferenceServerEntry,
  serveHttp,
  TOKEN,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

const OFFLINE = `
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", trace_exporter = "none", metrics_exporter = "none" }

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
api_key_model_discovery = false
model_catalog_lookup = false
system_proxy_fallback = false
`;

const getToolOutputs = ({ input }) =>
  input
    .filter(({ type }) => type === "function_call_output")
    .map(({ output }) =>
      typeof output === "string" ? output : output.map((part) => part.text).join("\n"),
    );

/** Implements the Responses API. Each step takes the tool outputs so far and returns `[name, input]`. */
async function startModel(t, steps) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const body = await json(incoming);
    const id = `call_${requests.push(body)}`;
    const [name, input] = steps[requests.length - 1]?.(getToolOutputs(body)) ?? [];
    const item = name
      ? {
          type: "function_call",
          call_id: id,
          namespace: "mcp__toolcrib",
          name,
          arguments: JSON.stringify(input),
        }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: "done" }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id } },
    ]) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return { requests, url: `http://127.0.0.1:${server.address().port}/v1` };
}

/** Runs the real Codex to completion against the scripted model, with `serverEntry` for toolcrib. */
async function runCodex(
  fixture,
  model,
  serverEntry,
  { usesSetup, variables, importedServers = "" } = {},
) {
  const env = {
    ...fixture.env,
    CODEX_HOME: fixture.resolvePath("codex"),
    CRIB_TOKEN: TOKEN,
    PI_OFFLINE: "1",
    ...variables,
  };
  mkdirSync(fixture.resolvePath("codex"));
  const path = fixture.resolvePath("codex/config.toml");
  const original = `model = "scripted"
    model_provider = "scripted"
    ${OFFLINE}
    [model_providers.scripted]
    name = "scripted"
    base_url = "${model.url}"
    wire_api = "responses"

    [mcp_servers.toolcrib]
    ${serverEntry}
    required = true
    startup_timeout_sec = 60
    default_tools_approval_mode = "approve"
    ${importedServers}`;
  const runSetup = (...options) =>
    promisify(execFile)(binary, ["setup", "codex", ...options], { cwd: fixture.cwd, env });
  writeFileSync(path, original);
  if (usesSetup) await runSetup();
  if (importedServers) await runSetup("--import");

  const codex = join(root, "node_modules/@openai/codex/bin/codex.js");
  const running = promisify(execFile)(
    process.execPath,
    [codex, "exec", "--json", "--ephemeral", "--skip-git-repo-check", "go"],
    { cwd: fixture.cwd, env },
  );
  running.child.stdin.end();
  await running;
  if (!importedServers) return;
  await runSetup("--undo");
  assert.equal(readFileSync(path, "utf8"), original);
}

test("after an import, Codex calls a moved server with its rules and environment, and undo restores the bytes", async (t) => {
  const { command, args } = createReferenceServerEntry("everything");
  const formatServer = (name) => `[mcp_servers.${name}]
    command = "${command}"
    args = ${JSON.stringify(args)}`;
  const importedServers = `${formatServer("up")}
    env_vars = ["REGION"]
    env = { PRICE = "$5" }
    disabled_tools = ["get-tiny-image"]
    tools.get-sum.approval_mode = "prompt"
    ${formatServer("other")}
    env_vars = ["OTHER_REGION"]`;
  const code = `// @exec: {"yield_time_ms": 50000}
    const env = JSON.parse((await tools.mcp__up__get_env({})).content[0].text);
    text([env.REGION, env.PRICE, "OTHER_REGION" in env].join());
    for (const [name, input] of [["get_tiny_image", {}], ["get_sum", { a: 1, b: 2 }], ["toggle_simulated_logging", {}]])
      try { await tools["mcp__up__" + name](input); text("RAN") } catch { text("refused") }`;
  const model = await startModel(t, [() => ["exec", { code }]]);
  const variables = { REGION: "north", OTHER_REGION: "south" };

  await runCodex(createFixture(t), model, "", { importedServers, variables });
  assert.match(getToolOutputs(model.requests.at(-1))[0], /north,\$5,false(\s+refused){3}/);
  assert.ok(!model.requests[0].tools.some(({ name }) => name === "mcp__up"));
});

test("after setup, Codex forwards the variables that servers and commands need, and no other secret", async (t) => {
  const fixture = createFixture(t, {
    servers: { up: createReferenceServerEntry("everything", [], { SERVER_REGION: "$REGION" }) },
    files: { "dynamic-tools/stage.toml": defineShellTool('echo "stage $STAGE"') },
  });
  const code = `// @exec: {"yield_time_ms": 50000}
    text(await tools.stage(""));
    const env = JSON.parse((await tools.mcp__up__get_env({})).content[0].text);
    text([env.SERVER_REGION, "UNRELATED_TOKEN" in env].join())`;
  const model = await startModel(t, [() => ["exec", { code }]]);
  const variables = { REGION: "north", STAGE: "beta", UNRELATED_TOKEN: "unrelated" };

  await runCodex(fixture, model, "", { usesSetup: true, variables });
  assert.match(getToolOutputs(model.requests.at(-1))[0], /stage beta\s+north,false/);
});

const createStdioConfig = () => "";
const createHttpConfig = async (fixture) => `url = "${(await serveHttp(fixture)).url}"
    bearer_token_env_var = "CRIB_TOKEN"`;
const entries = { stdio: createStdioConfig, http: createHttpConfig };

for (const [transport, createEntry] of Object.entries(entries)) {
  test(`Codex searches, runs a cell and waits for it over ${transport}`, async (t) => {
    const fixture = createFixture(t);
    const model = await startModel(t, [
      () => ["tool_search", { query: "upper case" }],
      () => [
        "exec",
        {
          code: `${ZERO_YIELD_PRAGMA}await tools.hold("a"); store("k", await tools.upper("quiet"))`,
        },
      ],
      (outputs) => {
        writeFileSync(fixture.resolvePath("a.go"), "");
        return ["wait", { cell_id: outputs[1].match(/cell ID (\w+)/)?.[1], yield_time_ms: 50000 }];
      },
      // Codex uses the stateless revision only over stdio, so only that reply has a context.
      (outputs) => [
        "exec",
        { code: 'text(load("k"))', context: outputs[2].match(/context: (\w+)/)?.[1] },
      ],
    ]);
    await runCodex(fixture, model, await createEntry(fixture), {
      usesSetup: transport === "stdio",
    });

    const [searchOutput, execOutput, waitOutput, loadOutput] = getToolOutputs(
      model.requests.at(-1),
    );
    assert.match(searchOutput, /upper.*Converts text/s);
    assert.match(execOutput, /Script running with cell ID/);
    assert.match(waitOutput, /Script completed/);
    assert.match(loadOutput, /QUIET/);

    const { tools } = model.requests[0].tools.find(({ name }) => name === "mcp__toolcrib");
    assert.deepEqual(tools.map(({ name }) => name).sort(), ["exec", "tool_search", "wait"]);
    assert.deepEqual(model.requests.at(-1).tools, model.requests[0].tools);
  });
}
