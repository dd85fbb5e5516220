// The toolcrib program within Pi, and the replacement of Pi's built-ins.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root as checkout } from "../support/harness.js";
import { runPiToCompletion } from "../support/pi-driver.js";
import { createExecStep, createRootDirectory, runPi, runPiRpc, SERVER } from "./support.js";

const getToolNames = ({ body }) => body.tools.map((tool) => tool.function.name);

test("/toolcrib runs the program's subcommands, and bash finds the program", async (t) => {
  const root = createRootDirectory(t);
  const projectFiles = {
    ".pi/dynamic-tools/greet.toml": 'usage = "greet()"\ncommand = "echo"\nargs = ["hello"]\n',
    "two words/file": "",
  };
  const steps = [
    createExecStep("text(await tools.greet())"),
    { tool: "bash", args: { command: "toolcrib --version" } },
  ];

  await runPiRpc({ root, projectFiles, steps }, async (pi) => {
    for (const [words, expected, type] of [
      ["trust", /^Trusted: the tools in .*project\/\.pi/, "info"],
      ["trust 'two words'", /two words\/\.pi/, "info"],
      ["check", /\S/, "info"],
      ["enable no_such_tool", /no_such_tool/, "warning"],
      ["setup", /settings\.json/, "info"],
    ]) {
      const eventCount = pi.events.length;
      await pi.request({ type: "prompt", message: `/toolcrib ${words}` });
      const { message, notifyType } = pi.events
        .slice(eventCount)
        .findLast(({ method }) => method === "notify");
      assert.match(message, expected);
      assert.equal(notifyType, type, message);
    }
    await pi.prompt();
    assert.match(pi.results[0].text, /hello$/);
    assert.match(pi.results[1].text, /^toolcrib \d/);
  });
  assert.deepEqual(JSON.parse(readFileSync(join(root, "agent/settings.json"), "utf8")), {
    packages: [checkout],
  });
});

test("toolcrib replaces the built-ins without a warning or a setting, so they return without it", async (t) => {
  const root = createRootDirectory(t);
  const agentFiles = { "mcp.json": { mcpServers: { everything: { command: SERVER } } } };

  const { requests, stderr } = await runPi({ root, agentFiles, fixtures: [] });
  assert.equal(stderr, "");
  assert.deepEqual(getToolNames(requests[0]).slice(4).sort(), ["exec", "tool_search", "wait"]);
  assert.deepEqual(getToolNames((await runPiToCompletion({ root })).requests[0]).slice(4), [
    "codemode",
  ]);
});
