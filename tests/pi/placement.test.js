// Pi's tools under exec, and the settings that select them.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeFiles } from "../support/harness.js";
import {
  createExecStep,
  createRootDirectory,
  createXsettings,
  runPi,
  runPiRpc,
} from "./support.js";

const execAndPrintError = (call) =>
  createExecStep(`try { await ${call} } catch (error) { text(error.message) }`);

test("a tool under exec leaves the tool list, and cells can call it", async () => {
  const { requests, results } = await runPi({
    projectFiles: { "note.txt": "remember" },
    agentFiles: {
      ...createXsettings({ placed: ["read", "weather", "explode", "translate", "dormant"] }),
      "toolcrib.toml": '[policy]\ndeny = ["trans*"]',
    },
    steps: [
      createExecStep(
        'text(await tools.read({ path: "note.txt" })); text(ALL_TOOLS.map((t) => t.name).join())',
      ),
      execAndPrintError("tools.explode()"),
      execAndPrintError("tools.read({})"),
      createExecStep("await tools.dormant()"),
      createExecStep('await tools["trans" + "late"]({ sentence: "x" })'),
      { tool: "translate", args: { sentence: "x" } },
    ],
  });

  const { system, toolNames } = requests[0];
  assert.deepEqual(
    toolNames.filter((name) => /read|weather|bash/.test(name)),
    ["bash"],
  );
  assert.match(system, /weather\(.*city.*English name/s);
  assert.match(
    results[0].text,
    /remember\s*bash,edit,explode,linger,read,snapshot,stock_quote,tool_search,weather,write$/,
  );
  assert.equal(results[0].nestedCalls.calls[0].name, "read");
  assert.match(results[1].text, /^Script completed\s+the boiler burst$/);
  assert.match(results[2].text, /Validation failed.*path/s);
  for (const result of results.slice(3)) assert.equal(result.isError, true, result.text);
  assert.match(results[5].text, /exec/);
});

test("a cell that calls a model-only, deferred or inactive tool gets an error with the remedy", async () => {
  const { results } = await runPi({
    agentFiles: createXsettings({ deferred: ["weather"] }),
    steps: ["exec", "weather", "dormant"].map((name) => createExecStep(`tools.${name}({})`)),
  });

  assert.match(results[0].text, /Cells cannot call exec\. Call it directly/);
  assert.match(results[1].text, /weather is deferred\. Load it with tool_search/);
  assert.match(results[2].text, /no tool called "dormant"/);
});

test("a permission hook blocks a nested call, and can stop the agent", async () => {
  const { requests, results, events } = await runPi({
    fixtures: ["tools", "permission-hook"],
    agentFiles: createXsettings({ placed: ["weather", "translate"] }),
    steps: [
      execAndPrintError('tools.weather({ city: "Atlantis" })'),
      createExecStep(`try { await tools.weather({ city: "Mordor" }) } catch {}
            await tools.translate({ sentence: "onward" })`),
    ],
  });

  assert.match(results[0].text, /^Script completed\s+no sunken cities$/);
  assert.equal(requests.length, 2);
  const ends = events.filter(({ type }) => type === "tool_execution_end");
  assert.ok(!ends.some(({ toolName }) => toolName === "translate"));
  assert.match(JSON.stringify(ends.at(-1).result.content), /Script terminated.*turn back/);
});

test("with pi-code-mode.enabled off, there is no exec and nothing under it", async () => {
  const { requests } = await runPi({
    agentFiles: createXsettings({ placed: ["read"] }, "pi-code-mode.enabled = false"),
  });

  const names = requests[0].toolNames.filter((name) => /^(read|exec|wait|tool_search)$/.test(name));
  assert.deepEqual(names, ["read", "tool_search"]);
  assert.doesNotMatch(requests[0].system, /Dynamic tools/);
});

test("pi-xsettings receives the tools of each scope", async (t) => {
  const root = createRootDirectory(t);
  await runPi({
    root,
    fixtures: ["tools", "xsettings"],
    flags: ["--tools", "read,weather,translate,exec,wait,tool_search"],
    agentFiles: createXsettings({ deferred: ["weather"], placed: ["translate"] }),
  });

  const offered = JSON.parse(readFileSync(join(root, "project/offered.json"), "utf8"));
  const getOptionNames = (namespace) =>
    offered[namespace].find(({ key }) => key === "tools").options.map(({ value }) => value);
  assert.deepEqual(getOptionNames("pi-tool-search"), ["read", "weather"]);
  assert.deepEqual(getOptionNames("pi-code-mode"), ["read", "tool_search", "translate", "weather"]);
  assert.equal(offered["pi-code-mode"].length, 5);
});

/** Picks the option that starts with `start` in the next dialog; without `start`, cancels it. */
async function selectOption(pi, start) {
  const { id, options } = await pi.waitForEvent({ method: "select" });
  const value = options.find((option) => option.startsWith(start));
  pi.send({ type: "extension_ui_response", id, ...(value ? { value } : { cancelled: true }) });
  return options;
}

async function setPlacement(pi, name, placement) {
  const finished = pi.request({ type: "prompt", message: "/toolcrib tools" });
  const rows = await selectOption(pi, name);
  await selectOption(pi, placement);
  await selectOption(pi);
  await finished;
  return rows;
}

test("the picker saves only its own keys, immediately, and never overwrites an invalid file", async (t) => {
  const root = createRootDirectory(t);
  const path = join(root, "agent/xsettings.toml");
  const formatSettings = (deferred, placed) => `# mine
[appearance]
theme = "dark" # easy on the eyes

[tools]
pi-tool-search.tools = ${deferred} # rarely needed
pi-code-mode.tools = ${placed}
`;
  const agentFiles = { "xsettings.toml": formatSettings('["elsewhere", "translate"]', "[]") };

  await runPiRpc({ root, agentFiles }, async (pi) => {
    const rows = await setPlacement(pi, "weather", "deferred");
    await setPlacement(pi, "translate", "direct");
    await setPlacement(pi, "read", "under exec");
    await pi.prompt();

    assert.ok(!rows.some((row) => /^(dormant|exec|wait)\b/.test(row)));
    assert.equal(
      readFileSync(path, "utf8"),
      formatSettings('["elsewhere", "weather"]', '["read"]'),
    );
    const names = pi.requests[0].toolNames.filter((name) => /read|weather|translate/.test(name));
    assert.deepEqual(names, ["translate"]);

    writeFiles(join(root, "agent"), { "xsettings.toml": "[tools" });
    await setPlacement(pi, "bash", "deferred");
    assert.equal(readFileSync(path, "utf8"), "[tools");
    assert.ok(pi.events.some(({ message }) => /Nothing was saved.*xsettings/.test(message)));
  });
});

test("the picker does not wait for a lock that another process holds", async (t) => {
  const root = createRootDirectory(t);
  const readSettings = () => readFileSync(join(root, "agent/xsettings.toml"), "utf8");

  await runPiRpc({ root, agentFiles: { "xsettings.toml": "" } }, async (pi) => {
    await pi.request({ type: "get_state" }); // Pi has started
    const holder = spawn("flock", [join(root, "agent"), "-c", "echo locked; cat"]);
    t.after(() => holder.stdin.end());
    await once(holder.stdout, "data");
    await setPlacement(pi, "weather", "deferred");
    assert.ok(pi.events.some(({ message }) => /holds the lock.*Try again/.test(message)));
    assert.equal(readSettings(), "");

    holder.stdin.end();
    await once(holder, "close");
    await setPlacement(pi, "weather", "deferred");
    assert.match(readSettings(), /weather/);
  });
});
