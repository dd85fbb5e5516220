// tool_search in both scopes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createToolSearchResult } from "../../js/tool-search.ts";
import { runPiToCompletion } from "../support/pi-driver.js";
import {
  countPromptBytes,
  createExecStep,
  createRootDirectory,
  createSearchStep,
  createXsettings,
  defineShellTool,
  done,
  getCachedPrefix,
  runPi,
  runPiRpc,
  SERVER,
} from "./support.js";

const weather = { tool: "weather", args: { city: "Oslo" } };
const parseOutput = ({ text }) => JSON.parse(/^Script completed\s+(.*)/.exec(text)[1]);

/** Asserts that the host's result equals that of createToolSearchResult() for the same search. */
function assertSameAsExport({ text, details }) {
  const { input, rankedMatches, activation, counts, timing } = details;
  const made = createToolSearchResult({
    query: input.query,
    limit: input.limit,
    matches: rankedMatches.map(({ score, ...tool }) => ({ tool, score })),
    activeBefore: activation.before,
    added: activation.added,
    registeredCount: counts.registered,
    searchableCount: counts.searchable,
    durationMs: timing.durationMs,
  });
  assert.deepEqual(made, { content: [{ type: "text", text }], details });
}

test("a quoted number is parsed as a number, and an unknown key is rejected", async () => {
  const { results } = await runPi({
    agentFiles: createXsettings({ deferred: ["weather", "translate"] }),
    steps: [
      createSearchStep("weather translate", "1"),
      { tool: "wait", args: { cell_id: "zz9", yield_time_ms: "1", terminate: "true" } },
      { tool: "tool_search", args: { query: "weather", max_results: 1 } },
      { tool: "exec", args: { code: "text(1)", timeout_ms: 1 } },
      { tool: "wait", args: { cell_id: "zz9", timeout_ms: 1 } },
    ],
  });
  assert.equal(results[0].details.activation.added.length, 1);
  assert.match(results[1].text, /zz9 not found/);
  for (const { isError, text } of results.slice(2)) {
    assert.equal(isError, true);
    assert.match(text.split("Received arguments")[0], /max_results|timeout_ms/);
  }
});

test("a direct search loads deferred tools, and only those", async () => {
  const { requests, results } = await runPi({
    agentFiles: {
      ...createXsettings({
        deferred: [
          "weather",
          "translate",
          "write",
          "dormant",
          "stock-quote",
          "tool_search",
          "exec",
        ],
        placed: ["stock-quote"],
      }),
      ...defineShellTool("port_info", "true", 'description = "Who listens on a TCP port"'),
    },
    steps: [
      weather,
      createSearchStep("\u3000 weather forecast\u00a0", 1),
      weather,
      createSearchStep("weather"),
      createSearchStep("dormant"),
      createSearchStep("stock-quote"),
      createSearchStep(""),
      createSearchStep("tcp port"),
      createSearchStep("translate"),
      createExecStep("text(await tools.stock_quote())"),
    ],
  });
  const [early, found, called, again, inactive, placed, empty, command, second, cell] = results;

  for (const name of ["weather", "translate", "write", "dormant", "stock-quote"]) {
    assert.ok(!requests[0].toolNames.includes(name), name);
  }
  assert.match(early.text, /tool_search/);
  assert.equal(found.text, "Loaded tools: weather.");
  assert.deepEqual(requests[2].toolNames, [...requests[0].toolNames, "weather"]);
  assert.equal(called.text, "sunny in Oslo");

  const before = ["read", "bash", "edit", "explode", "snapshot", "linger"];
  assert.deepEqual(found.details.activation.before, before);
  assert.deepEqual(found.details.counts, { registered: 9, searchable: 3, matches: 1, added: 1 });
  assert.deepEqual(second.details.activation.before, found.details.activation.after);
  assert.equal(second.details.input.limit, 8);

  for (const result of [again, inactive, placed, empty]) {
    assert.equal(result.text, `No inactive tools match ${JSON.stringify(result.args.query)}.`);
  }
  for (const result of [found, again, empty, second]) assertSameAsExport(result);
  assert.match(command.text, /^No inactive tools match.*exec.*await tools\.port_info\(input\)/s);
  assert.equal(getCachedPrefix(requests[8]), getCachedPrefix(requests[2]));
  assert.deepEqual(parseOutput(cell), { price: 42 });
});

test("a nested search loads the other tools under exec, which stay there", async () => {
  const { requests, results } = await runPi({
    prompts: ["one", "two"],
    agentFiles: createXsettings({
      placed: ["tool_search", "weather", "translate", "stock-quote"],
      deferred: ["weather", "translate", "write"],
    }),
    steps: [
      createExecStep('await tools.weather({ city: "Oslo" })'),
      createExecStep(`const found = await tools.tool_search({ query: "weather forecast" });
            text([found, await tools.weather({ city: "Oslo" })])`),
      createExecStep('text(await tools.tool_search({ query: "write" }))'),
      done,
      createExecStep(`const [{ name }] = await searchTools("translate");
            text([await tools[name]({ sentence: "chat" }), await tools.weather({ city: "Rome" })])`),
    ],
  });

  const { system, toolNames } = requests[0];
  assert.ok(toolNames.includes("write"), "a checked tool outside the scope stays direct");
  assert.ok(!toolNames.includes("tool_search"));
  assert.match(system, /stock_quote/);
  assert.doesNotMatch(getCachedPrefix(requests[0]), /weather|translate/);
  assert.equal(new Set(requests.map(getCachedPrefix)).size, 1);

  assert.equal(results[0].isError, true);
  assert.match(results[0].text, /searchTools|tool_search/);
  const [found, answer] = parseOutput(results[1]);
  assert.deepEqual(found.activation, {
    before: ["stock-quote"],
    added: ["weather"],
    after: ["stock-quote", "weather"],
  });
  assert.equal(answer, "sunny in Oslo");
  assert.equal(parseOutput(results[2]).status, "no_match");
  assert.deepEqual(parseOutput(results[3]), ["le chat", "sunny in Rome"]);
});

test("a strict --tools list bounds the scope, and late tools stay outside it", async () => {
  const options = {
    flags: ["--tools", "read,weather,tool_search,latecomer"],
    agentFiles: createXsettings({ deferred: ["weather", "translate", "latecomer"] }),
    steps: [createSearchStep("translate"), done, createSearchStep("weather")],
  };

  await runPiRpc(options, async (pi) => {
    await pi.prompt();
    await pi.request({ type: "prompt", message: "/late" });
    await pi.prompt();

    assert.deepEqual(pi.requests[0].toolNames, ["read", "tool_search"]);
    assert.doesNotMatch(pi.requests[0].system, /Dynamic tools/);
    assert.equal(pi.results[0].details.status, "no_match");
    assert.deepEqual(pi.requests[2].toolNames, ["read", "tool_search", "latecomer"]);
    assert.equal(pi.results[1].text, "Loaded tools: weather.");
  });
});

test("another extension's changes to the active tools are preserved", async () => {
  const agentFiles = createXsettings({ deferred: ["weather", "write"] });

  await runPiRpc({ agentFiles }, async (pi) => {
    await pi.prompt();
    for (const names of ["read weather tool_search", "read"]) {
      await pi.request({ type: "prompt", message: `/only ${names}` });
      await pi.prompt();
      assert.deepEqual(pi.requests.at(-1).toolNames.sort(), names.split(" ").sort());
    }
  });
});

test("Pi's MCP tools are in both scopes and callable from cells", async () => {
  const mcp = { autoEnableCodemode: false, mcpServers: { demo: { command: SERVER } } };
  const sum = "(await tools.mcp__demo__get_sum({ a: 2, b: 3 })).content[0].text";

  const direct = await runPi({
    agentFiles: { "mcp.json": mcp },
    steps: [
      createExecStep(`text(${sum})`),
      createSearchStep("echo", 1),
      { tool: "mcp__demo__echo", args: { message: "hi" } },
      createExecStep('text(await describeTool("mcp__demo__get_structured_content"))'),
    ],
  });
  assert.match(direct.results[0].text, /sum of 2 and 3 is 5/);
  assert.equal(direct.results[1].text, "Loaded tools: mcp__demo__echo.");
  assert.equal(direct.results[2].text, "Echo: hi");
  assert.match(direct.results[3].text, /CallToolResult.*temperature/s);
  assert.equal(getCachedPrefix(direct.requests[1]), getCachedPrefix(direct.requests[0]));

  const nested = await runPi({
    agentFiles: { "mcp.json": mcp, ...createXsettings({ placed: ["tool_search"] }) },
    steps: [
      createExecStep(
        'text((await tools.tool_search({ query: "echo", limit: 1 })).activation.added)',
      ),
    ],
  });
  assert.deepEqual(parseOutput(nested.results[0]), ["mcp__demo__echo"]);
  assert.equal(getCachedPrefix(nested.requests[1]), getCachedPrefix(nested.requests[0]));
});

test("a starting MCP server delays a search, but no cell that does not need it", async (t) => {
  const root = createRootDirectory(t);
  const late = `until [ -e ${root}/project/go ]; do sleep 0.05; done; exec ${SERVER}`;
  const { results } = await runPi({
    root,
    agentFiles: {
      "mcp.json": { mcpServers: { late: { command: "sh", args: ["-c", late] } } },
      ...defineShellTool("release", "touch go"),
    },
    steps: [createExecStep("await tools.release()"), createSearchStep("echo", 1)],
  });

  assert.match(results[1].text, /^Loaded tools: mcp__late__echo\.\n/);
});

test("an invalid schema or xsettings.toml does not affect other tools", async (t) => {
  const root = createRootDirectory(t);
  const broken = '[tools]\npi-tool-search.tools = ["weather"\n';
  const { requests, results, stderr } = await runPi({
    root,
    fixtures: ["tools", "invalid-schemas"],
    agentFiles: { "xsettings.toml": broken },
    steps: [
      createSearchStep("lookup"),
      createExecStep("text(await tools.vector_lookup({}))"),
      weather,
    ],
  });

  assert.equal(stderr.match(/^toolcrib: .*xsettings\.toml/gm).length, 1);
  assert.match(stderr, /cyclic_lookup/);
  assert.equal(readFileSync(join(root, "agent/xsettings.toml"), "utf8"), broken);
  assert.match(results[0].text, /^Loaded tools: garbled_lookup\..*\$vectorSearch/s);
  assert.deepEqual(requests[1].toolNames, [...requests[0].toolNames, "garbled_lookup"]);
  assert.match(results[1].text, /vector_lookup ran/);
  assert.equal(results[2].text, "sunny in Oslo");
});

test("with 2,000 deferred tools, the prompt grows no more than by codemode and tool_search", async (t) => {
  const root = createRootDirectory(t);
  const deferred = Array.from({ length: 2000 }, (_, i) => `record_${i}`);
  const builtIn = await runPiToCompletion({ root, flags: ["--tools", "+codemode,+tool_search"] });
  const { requests, results } = await runPi({
    root,
    fixtures: ["generated-tools"],
    env: { MANY_TOOLS: "2000" },
    agentFiles: createXsettings({ deferred }),
    steps: [createSearchStep("record_1234", 1)],
  });

  const margin = countPromptBytes(builtIn.requests[0]) - countPromptBytes(requests[0]);
  t.diagnostic(`${margin} bytes fewer`);
  assert.ok(margin >= 0, `${-margin} bytes more`);
  assert.equal(results[0].text, "Loaded tools: record_1234.");
});
