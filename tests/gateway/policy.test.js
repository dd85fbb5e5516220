// [policy] rules over upstream servers, and the rules that match no tool.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createReferenceServerEntry } from "../server/support.js";
import { createWorkspace, defineShellTool, runCli, writeFiles } from "../support/harness.js";

const memory = createReferenceServerEntry("memory");

function writePolicy({ agentDir }, deny, ask = []) {
  const text = `[policy]\ndeny = ${JSON.stringify(deny)}\nask = ${JSON.stringify(ask)}`;
  writeFiles(agentDir, { "toolcrib.toml": text });
}

function createWorkspaceWithServers(t, mcpServers) {
  const agentFiles = {
    "mcp.json": { mcpServers },
    "dynamic-tools/deploy.toml": defineShellTool("true"),
  };
  const directories = createWorkspace(t, { agentFiles });
  const { dir } = directories;
  return { ...directories, env: { XDG_CACHE_HOME: dir, CODEX_HOME: dir } };
}

test("mcp__SERVER covers every tool of that server, and of no other", async (t) => {
  const longName = "x".repeat(70);
  const names = ["prod-db@é", "prod", "prod__eu", longName];
  const directories = createWorkspaceWithServers(
    t,
    Object.fromEntries(names.map((name) => [name, memory])),
  );
  const listTools = async () =>
    JSON.parse((await runCli(["list", "--json"], directories)).stdout).map(({ name }) => name);
  const allTools = await listTools();

  for (const [rule, expected] of [
    ["mcp__prod-db@é", /^mcp__prod_db_/],
    ["mcp__prod_db___", /^mcp__prod_db_/],
    ["mcp__prod", /^mcp__prod__(?!eu__)/],
    [`mcp__${longName}`, /^mcp__x+_[0-9a-f]{8}$/],
  ]) {
    writePolicy(directories, [rule]);
    const remaining = await listTools();
    const denied = allTools.filter((name) => !remaining.includes(name));
    assert.notEqual(denied.length, 0, rule);
    assert.deepEqual(
      denied,
      allTools.filter((name) => expected.test(name)),
    );
    const { stderr } = await runCli(["call", denied[0], "{}"], directories);
    assert.match(stderr, /denied by the user's policy/);
  }

  writePolicy(directories, ["mcp__*_eu"], ["mcp__prod"]);
  assert.deepEqual(await listTools(), allTools);
  const { stderr } = await runCli(["call", "mcp__prod__read_graph", "{}"], directories);
  assert.match(stderr, /needs the user's approval/);
});

test("check and doctor report a rule that matches no tool", async (t) => {
  const directories = createWorkspaceWithServers(t, {
    db: memory,
    off: { ...memory, enabled: false },
  });
  for (const [rule, expected, expectedCode] of [
    ["mcp__db", /^1 definition, 0 problems/, 0],
    ["mcp__db__delete_*", /^1 definition, 0 problems/, 0],
    ["bash", /^1 definition, 0 problems/, 0],
    ["depoly", /deny rule "depoly" matches no tool\. Did you mean deploy\?/, 1],
    ["mcp__db__truncate_*", /matches no tool/, 1],
    ["mcp__dbb__read_graph", /matches no tool\. Did you mean the server db\?/, 1],
    ["mcp__warehouse", /matches no tool.*a project or another agent/, 0],
    ["mcp__crm__read_graph", /matches no tool.*a project or another agent/, 0],
    ["mcp__office", /matches no tool.*a project or another agent/, 0],
    ["mcp__*__truncate", /matches no tool.*a project or another agent/, 0],
    ["Bash(rm:*)", /cannot match arguments/, 1],
    ["mcp__off__drop", /matches no tool.*"off", which is disabled/, 0],
    ["extension_tool", /matches no tool.*Pi extension/, 0],
  ]) {
    writePolicy(directories, [rule]);
    const { code, stdout } = await runCli(["check"], directories);
    assert.match(stdout, expected);
    assert.equal(code, expectedCode, rule);
  }

  writePolicy(directories, ["mcp__db", "extension_tool"], ["depoly"]);
  const { stdout } = await runCli(["doctor", "--json"], directories);
  const findings = JSON.parse(stdout).filter(({ part }) => part === "policy");
  assert.match(
    findings.map(({ status, message }) => `${status} ${message}`).join("\n"),
    /^warning .*deny rule "extension_tool".*\nfailed .*ask rule "depoly".*$/,
  );
});
