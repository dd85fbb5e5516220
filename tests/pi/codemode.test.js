// Runs the same scripts through Pi's codemode and through exec, by section of Pi's docs/codemode.md.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { PNG, startModelProvider } from "./model-provider.js";
import { createExecStep, createRootDirectory, createSearchStep, runPi, SERVER } from "./support.js";

const IMAGE = `{ type: "image", data: "${PNG}", mimeType: "image/png" }`;
const JUDGE = '{ provider: "local", id: "judge" }';
const PAINTER = '{ provider: "local", id: "painter" }';
const PROMPT = '{ input: [{ type: "text", text: "fox" }] }';
const QUESTIONS = JSON.stringify({
  a: { type: "choice", instructions: "?", criteria: { a: "A", b: "B" } },
  b: { type: "score", instructions: "?", criteria: ["low", "high"] },
  c: { type: "bool", instructions: "?", criteria: { true: "y", false: "n" } },
});

/** `[code, expected]`. A string is the whole output of both, and a RegExp matches each reply. */
const EQUAL_CASES = {
  "a connecting server, in any spelling": [
    'return (await tools.MCP.DevRadius.Echo({ message: "a" })).content',
    /^completed\n\[\{"type":"text","text":"Echo: a"\}\]/,
  ],
  "text and return": ['text("a"); text({ b: [1] }); return await 3', 'a\n{"b":[1]}\n3'],
  console: [
    'for (const level of ["log", "info", "warn", "error", "debug"]) console[level](level, 1)',
    "log 1\ninfo 1\nwarn 1\nerror 1\ndebug 1",
  ],
  exit: ['text("a"); exit(); text("b")', "a"],
  "no Node APIs": [
    "return [typeof require, typeof process, typeof fetch].join()",
    "undefined,undefined,undefined",
  ],
  "a failure keeps the output": [
    'text("a"); throw new Error("b")',
    /^failed\na\nScript error:\nError: b/,
  ],
  "an unawaited call": ['tools.bash({ command: "sleep 600" }); text("a")', /^completed\na/],
  max_output_tokens: [
    '// @options: {"max_output_tokens": 100}\ntext("start" + "-".repeat(9000) + "end")',
    /^completed\n(?!.*-{400}).*start-.*-end/s,
  ],
  timeout_ms: [
    '// @options: {"timeout_ms": 1000}\nawait tools.bash({ command: "sleep 600" })',
    /^failed\n.*timed out/s,
  ],
  "a late options line": [
    'text("ran");\n// @options: {"timeout_ms": 1}',
    /^failed\n(?!ran).*first line/s,
  ],
  "a promise that cannot settle": ["await new Promise(() => {})", /^failed\n/],
  "no nested scripts": [
    "return ALL_TOOLS.some(({ name }) => /^(codemode|exec)$/.test(name))",
    "false",
  ],
  "image forms": [
    `const url = "data:image/png;base64,${PNG}"; image(url); image({ image_url: url }); image(${IMAGE})`,
    /^completed\n.*saved to \S+\.png/s,
  ],
  "a remote image": ['image("https://example.invalid/a.png")', /^failed\n/],

  bash: [
    `const { wall_time_seconds, ...rest } = await tools.bash({ command: "echo a; exit 3" });
    return [typeof wall_time_seconds, rest]`,
    '["number",{"output":"a\\n","truncated":false,"exit_code":3}]',
  ],
  "bash beyond the model's limit": [
    'return (await tools.bash({ command: "seq 50000" })).output.length',
    "288894",
  ],
  "a name in another case": ['return (await tools.Bash({ command: "printf a" })).output', "a"],
  "an output schema, and a dash in the name": ["return tools.stock_quote({})", '{"price":42}'],
  "an MCP result": [
    `const result = await tools.mcp__dev_radius__get_structured_content({ location: "Chicago" });
    return [Object.keys(result).sort(), typeof result.structuredContent.temperature]`,
    '[["content","structuredContent"],"number"]',
  ],
  "write, edit and read": [
    `const path = "note.txt";
    text(typeof await tools.write({ path, content: "a b" }));
    text(typeof await tools.edit({ path, edits: [{ oldText: "b", newText: "c" }] }));
    return tools.read({ path })`,
    "string\nstring\na c",
  ],
  "read of an image": [
    `await tools.bash({ command: "echo ${PNG} | base64 -d > a.png" });
    const block = await tools.read({ path: "a.png" });
    return [Object.keys(block), block.type, block.mimeType]`,
    '[["type","data","mimeType","note"],"image","image/png"]',
  ],
  "failed, blocked and invalid calls": [
    `const results = await Promise.allSettled([
      tools.weather({ city: "Oslo" }), tools.explode({}), tools.weather({ city: "Atlantis" }), tools.read({})]);
    for (const { value, reason } of results) text(value ?? [reason instanceof Error, reason.message.split("\\n")[0]])`,
    /^completed\nsunny in Oslo\n\[true,"the boiler burst"\]\n\[true,"no sunken cities"\]\n\[true,"Validation failed/,
  ],

  ALL_TOOLS: [
    `return ALL_TOOLS.filter(({ name }) => /^(bash|dormant|mcp__dev_radius__echo)$/.test(name))
      .map(({ name, description }) => name + " " + typeof description).sort().join()`,
    "bash string,mcp__dev_radius__echo string",
  ],
  searchTools: [
    'return (await searchTools("weather forecast", { limit: 1 })).map(({ name }) => name)',
    '["weather"]',
  ],
  "searchTools in a namespace": [
    'return (await searchTools("sum of two numbers", { namespace: "dev-radius" }))[0].name',
    "mcp__dev_radius__get_sum",
  ],
  describeTool: [
    'return describeTool("weather")',
    /^completed\n.*forecast.*weather\(.*city\?: string/s,
  ],
  "prompt guidelines": ['return describeTool("convert_units")', /^completed\n.*Pass SI symbols/s],
  describeNamespace: [
    `const { name, description, instructions, tools } = await describeNamespace("dev-radius");
    return [name, description, instructions.includes("Everything Server"), tools.includes(name + "__echo")]`,
    '["mcp__dev_radius","Demonstrates MCP",true,true]',
  ],
  "an unknown tool": ['return typeof await describeTool("nope")', /^completed\nundefined/],
  "an unknown namespace": [
    'return typeof await describeNamespace("nope")',
    /^completed\nundefined/,
  ],
  "api of a namespace": ['return api("Dev-Radius")', /^completed\n.*echo.*get_sum/s],
  "api of a tool": ['return api("dev-radius.get_sum")', /^completed\n.*get_sum\(.*a: number/s],
  "api of a query": [
    'return api({ query: "share price", limit: 1 })',
    /^completed\n.*stock_quote\(/s,
  ],
  "api of several": [
    'return api({ namespace: "dev-radius" }, "French sentence")',
    /^completed\n.*get_sum.*translate\(/s,
  ],

  store: ['store("a", { b: 1 }); store("c", 2); return load("a")', '{"b":1}'],
  "store of undefined": ['text(load("c")); store("c", undefined)', "2"],
  load: ['return [load("a"), typeof load("c")]', '[{"b":1},"undefined"]'],

  "the model catalog": [
    `const [listed] = await models.getModelsOfType("image", "local");
    const available = await models.getAvailableOfType("classifier", "local");
    const found = await models.getModelOfType("classifier", "local", "judge");
    return [listed.id, available.map(({ id }) => id), found.api, "headers" in found,
      typeof await models.getModelOfType("chat", "local", "judge")]`,
    '["painter",["judge"],"typesafe-system-one",false,"undefined"]',
  ],
  classify: [
    `const images = [await tools.read({ path: "a.png" })];
    const { answers, usage, stopReason } = await models.classify(${JUDGE}, { state: {}, images, questions: ${QUESTIONS} });
    return [stopReason, answers.a.choice, answers.b.score, answers.c.probability, usage.cost.total]`,
    '["stop","a",1,0.75,10]',
  ],
  "a provider's error": [
    `const result = await models.classify(${JUDGE}, { state: { status: 400 }, questions: ${QUESTIONS} });
    return [result.stopReason, typeof result.errorMessage]`,
    '["error","string"]',
  ],
  generateImages: [
    `const { output } = await models.generateImages(${PAINTER}, ${PROMPT}, { aspectRatio: "16:9", size: "2K" });
    image(output[0])`,
    /^completed\n.*saved to \S+\.png/s,
  ],
  "an unknown image option": [
    `await models.generateImages(${PAINTER}, ${PROMPT}, { apiKey: "a" })`,
    /^failed\n.*aspectRatio/s,
  ],
};

/** `[code, expected in codemode, expected in exec]`. docs/migrating.md gives the reasons. */
const DIFFERENT_CASES = {
  "an MCP result with isError": [
    "return (await tools.mcp__dev_radius__get_resource_reference({ resourceId: -1 })).isError",
    "true",
    /^failed\n.*resourceId/s,
  ],
  "read of a long file": [
    'return (await tools.read({ path: "long.txt" })).split("\\n").length',
    "2002",
    "3001",
  ],
  "bash beyond 1 MiB": [
    'return (await tools.bash({ command: "seq 400000" })).truncated',
    "true",
    "false",
  ],
  "grep beyond 100 matches": [
    'return (await tools.grep({ pattern: "a", path: "long.txt" })).split("\\n").length',
    "102",
    "3000",
  ],
  "an image without an output schema": [
    "return typeof await tools.snapshot({})",
    "string",
    "object",
  ],
  "the order of console": ['console.log("a"); text("b")', "b\na", "a\nb"],
  "an unhandled rejection": [
    'Promise.reject(new Error("a")); await tools.weather({}); text("b")',
    "b",
    /^failed\n/,
  ],
  "an undeclared variable": ["a = 1; return a", "1", /^failed\n/],
  "a failed script's store": ['store("d", 1); throw new Error("a")', /^failed\n/, /^failed\n/],
  "load after that failure": ['return typeof load("d")', "undefined", "number"],
};

/** Removes the headers and separators, which differ. */
function normalizeReply({ isError, text }) {
  const framing =
    /^(Script (completed|failed)|Wall time .*|Output:|==> text .* <==|<\/?console_output>|)$/;
  const lines = text.split("\n").filter((line) => !framing.test(line));
  return [isError ? "failed" : "completed", ...lines].join("\n");
}

function assertReply(result, expected) {
  if (typeof expected === "string") assert.equal(normalizeReply(result), `completed\n${expected}`);
  else assert.match(normalizeReply(result), expected);
}

test("a script for codemode runs in exec", async (t) => {
  const provider = await startModelProvider(t);
  const cases = Object.entries({ ...EQUAL_CASES, ...DIFFERENT_CASES });
  const options = {
    fixtures: ["tools", "guidelines", "permission-hook"],
    flags: ["--tools", "+codemode,+grep"],
    providers: provider.providers,
    projectFiles: { "long.txt": "a\n".repeat(3000) },
    agentFiles: {
      "mcp.json": {
        mcpServers: { "dev-radius": { command: SERVER, description: "Demonstrates MCP" } },
      },
      "xsettings.toml": "[tools]\npi-code-mode.defaultExecYieldMs = 60000",
    },
  };
  const runCases = async (tool) => {
    const steps = cases.map(([, [code]]) => ({ ...createExecStep(code), tool }));
    const root = createRootDirectory(t);
    const { results, events } = await runPi({ ...options, root, steps, timeoutMs: 200_000 });
    const usages = events.flatMap(({ type, message }) =>
      type === "message_end" && message.role === "toolResult" ? [message.usage?.totalTokens] : [],
    );
    return { results, usages, requests: provider.requests.splice(0) };
  };
  const codemode = await runCases("codemode");
  const exec = await runCases("exec");

  for (const [index, [name, [, expected, expectedInExec = expected]]] of cases.entries()) {
    await t.test(name, () => {
      assertReply(codemode.results[index], expected);
      assertReply(exec.results[index], expectedInExec);
    });
  }
  await t.test("the provider's requests, and their usage", () => {
    assert.deepEqual(exec.requests, codemode.requests);
    assert.deepEqual(exec.usages, codemode.usages);
    assert.deepEqual(exec.usages.filter(Boolean), [11, 12]);
  });
  await t.test("the file of an image", () => {
    const [, path] = /saved to (\S+\.png)/.exec(exec.results.map(({ text }) => text).join("\n"));
    assert.equal(readFileSync(path, "base64"), PNG);
  });
});

test("a cell waits only for the server that it calls, and learns why one failed", async () => {
  const createServer = (name, command) => ({
    command: "sh",
    args: ["-c", `until [ -e ${name} ]; do sleep 0.05; done; ${command}`],
  });
  const releaseServer = (name) => `await tools.write({ path: "${name}", content: "" });`;
  const mcpServers = {
    hung: { command: "sleep", args: ["600"], timeout: 600 },
    broken: createServer("broken", "exit 1"),
    slow: createServer("slow", `exec ${SERVER}`),
  };
  const { results } = await runPi({
    agentFiles: { "mcp.json": { mcpServers } },
    steps: [
      `${releaseServer("slow")} /* tools */
      return (await tools["mcp__slow" + "__echo"]({ message: "a" })).content[0].text`,
      `${releaseServer("broken")} await tools.mcp__broken__echo({})`,
    ].map((code) => createExecStep(`// @exec: {"yield_time_ms": 50000}\n${code}`)),
  });

  assert.match(results[0].text, /^Script completed\s+Echo: a/);
  assert.match(results[1].text, /^Script failed.*mcp__broken failed to connect/s);
});

test("the model gets a server's instructions once, from a direct search or a cell's", async () => {
  const server = { command: SERVER, exposure: "deferred" };
  const { results } = await runPi({
    agentFiles: { "mcp.json": { mcpServers: { first: server, second: server } } },
    steps: [
      createSearchStep("mcp__first__echo", 1),
      createExecStep('await tools.mcp__first__echo({ message: "a" })'),
      createExecStep('await tools.tool_search({ query: "mcp__second__echo", limit: 1 })'),
    ],
  });

  assert.deepEqual(
    results.map(({ text }) => text.includes("Everything Server")),
    [true, false, true],
  );
});
