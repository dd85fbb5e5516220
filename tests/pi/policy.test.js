// [policy] applies to every caller of a tool that cells can call.

import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { test } from "node:test";
import { writeFiles } from "../support/harness.js";
import { createExecStep, createSearchStep, runPi, runPiRpc, SERVER } from "./support.js";

const records = {
  fixtures: ["generated-tools"],
  env: { MANY_TOOLS: "3", MANY_EXPOSURE: "deferred" },
};
const createPolicy = (rules) => ({ "toolcrib.toml": `[policy]\n${rules}` });
const callDirectly = (n, id) => ({ tool: `record_${n}`, args: { id } });
const callInCodemode = (n) => ({
  tool: "codemode",
  args: { code: `text(await tools.record_${n}({ id: "it ran" }))` },
});

test("a tool under ask prompts once, called directly or from a cell", async () => {
  const steps = [
    createSearchStep("record_0", 1),
    callDirectly(0, "first"),
    callDirectly(0, "second"),
    createExecStep('text(await tools.record_0({ id: "third" }))'),
    callDirectly(0, "fourth"),
  ];

  await runPiRpc(
    { ...records, agentFiles: createPolicy('ask = ["record_0"]'), steps },
    async (pi) => {
      pi.send({ type: "prompt", message: "go" });
      for (const input of ["first", "second", "third"]) {
        const { id, title, options } = await pi.waitForEvent({ method: "select" });
        assert.match(title, new RegExp(`record_0.*${input}`, "s"));
        pi.send({
          type: "extension_ui_response",
          id,
          value: options.at(input === "second" ? -1 : 0),
        });
      }
      assert.match((await pi.waitForEvent({ method: "select" })).title, /fourth/);
      await pi.request({ type: "abort" });
      await pi.waitForEvent({ type: "agent_settled" });

      assert.equal(pi.results[1].text, "first");
      assert.match(pi.results[2].text, /denied by the user/);
      assert.match(pi.results[3].text, /^Script completed\s+third$/);
      assert.equal(pi.events.findLast(({ type }) => type === "tool_execution_end").isError, true);
    },
  );
});

test("a new rule and an invalid file block a loaded tool, but not Pi's own", async () => {
  let agentDir;
  const rewritePolicy = (rules, step) => () => {
    writeFiles(agentDir, createPolicy(rules));
    return step;
  };
  const steps = [
    createSearchStep("record", 3),
    rewritePolicy('deny = ["record_0"]', callDirectly(0, "a")),
    callDirectly(1, "b"),
    rewritePolicy("deny = [", callDirectly(1, "c")),
    { tool: "bash", args: { command: "echo repairing" } },
  ];

  await runPiRpc({ ...records, steps }, async (pi) => {
    ({ agentDir } = pi);
    await pi.prompt();

    assert.match(pi.results[1].text, /denied by the user's policy/);
    assert.equal(pi.results[2].text, "b");
    assert.match(pi.results[3].text, /did not run.*toolcrib\.toml/);
    assert.match(pi.results[4].text, /^repairing/);
  });
});

test("Pi's codemode cannot bypass the policy", async () => {
  const { results } = await runPi({
    ...records,
    flags: ["--tools", "+codemode"],
    agentFiles: createPolicy('deny = ["record_0"]\nask = ["record_1"]'),
    steps: [0, 1, 2].map(callInCodemode),
  });

  assert.match(results[0].text, /denied by the user's policy/);
  assert.match(results[1].text, /needs the user's approval/);
  assert.match(results[2].text, /^Script completed.*it ran/s);
});

test("a call that has the id of an earlier exec is not attributed to a cell", async () => {
  const { results } = await runPi({
    ...records,
    flags: ["--tools", "+codemode"],
    agentFiles: createPolicy('deny = ["record_0"]'),
    steps: [createExecStep("text(1)"), callInCodemode(0)].map((step) => ({
      ...step,
      id: "call_0",
    })),
  });

  assert.match(results[1].text, /denied by the user's policy/);
});

test("a rule covers a server of Pi's, or a tool whose name Pi has hashed", async () => {
  const longName = "s".repeat(34);
  const server = { command: SERVER, exposure: "deferred" };
  const mcpServers = { "prod-db": server, [longName]: server };
  const rules = ["mcp__prod-db", `mcp__${longName}__trigger-long-running-operation`];
  const digest = hash("sha256", `${longName}\0trigger-long-running-operation`);
  const hashedName = `mcp__${longName}__trigger_long_r_${digest.slice(0, 8)}`;
  const code = `// @exec: {"yield_time_ms": 50000}
    await tools.mcp__prod_db__echo({ message: "a" }).catch((error) => text(error.message));
    await tools.mcp__${longName}__echo({ message: "b" });
    await tools.${hashedName}({ duration: 0 }).catch((error) => text(error.message));`;
  const { results } = await runPi({
    agentFiles: { "mcp.json": { mcpServers }, ...createPolicy(`deny = ${JSON.stringify(rules)}`) },
    steps: [createExecStep(code)],
  });

  assert.match(
    results[0].text,
    /^Script completed.*db__echo is denied.*trigger_long\w+ is denied/s,
  );
});
