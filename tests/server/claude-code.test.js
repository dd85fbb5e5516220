// The real Claude Code as the client. Its model is a scripted server on loopback, and every other
// network feature is disabled.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { binary, createWorkspace, root, writeFiles } from "../support/harness.js";
import { createReferenceServerEntry } from "./support.js";

const claude = join(root, `node_modules/@anthropic-ai/claude-code-linux-${process.arch}/claude`);

const OFFLINE = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
  DISABLE_AUTOUPDATER: "1",
  DISABLE_ERROR_REPORTING: "1",
  DISABLE_TELEMETRY: "1",
  ENABLE_CLAUDEAI_MCP_SERVERS: "false",
  PI_OFFLINE: "1",
};

/** Implements the Messages API: it calls `exec` with `code`, and collects the results.
 * `onCall` runs before each call is sent. */
async function startModel(t, code, onCall = () => {}) {
  const results = [];
  const server = createServer(async (incoming, response) => {
    if (incoming.method !== "POST") return response.end();
    const { messages = [], tools = [] } = await json(incoming);
    const result = messages
      .flatMap(({ content }) => content)
      .find(({ tool_use_id }) => tool_use_id);
    const name = "mcp__toolcrib__exec";
    const isCall = !result && tools.some((tool) => tool.name === name);
    const usage = { input_tokens: 1, output_tokens: 1 };
    if (isCall) onCall();
    if (result) results.push(JSON.stringify(result.content));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of [
      {
        type: "message_start",
        message: { id: `m${results.length}`, role: "assistant", content: [], usage },
      },
      {
        type: "content_block_start",
        index: 0,
        content_block: isCall
          ? { type: "tool_use", id: "toolu_1", name, input: {} }
          : { type: "text", text: "" },
      },
      {
        type: "content_block_delta",
        index: 0,
        delta: isCall
          ? { type: "input_json_delta", partial_json: JSON.stringify({ code }) }
          : { type: "text_delta", text: "done" },
      },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: isCall ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ]) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return { results, url: `http://127.0.0.1:${server.address().port}` };
}

function createRunner(home, cwd, model) {
  const env = {
    ...OFFLINE,
    PATH: process.env.PATH,
    HOME: home,
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "scripted",
  };
  return (program, ...args) => {
    const running = promisify(execFile)(program, args, { cwd, env });
    running.child.stdin.end();
    return running;
  };
}

test("after an import, Claude Code calls a moved server under its rules, and undo restores it", async (t) => {
  const { dir, cwd } = createWorkspace(t);
  const model = await startModel(
    t,
    `// @exec: {"yield_time_ms": 50000}
    text((await tools.mcp__up__echo({ message: "moved" })).content[0].text);
    for (const name of ["mcp__up__get_env", "mcp__up__get_tiny_image"])
      try { await tools[name]({}); text("RAN") } catch (error) { text(error.message) }`,
  );
  const runProgram = createRunner(dir, cwd, model);
  const readSettings = () => readFileSync(join(dir, ".claude.json"), "utf8");
  const { command, args } = createReferenceServerEntry("everything");
  const permissions = { allow: ["mcp__up__echo", "mcp__up__get-env"], deny: ["mcp__up__get-env"] };

  writeFiles(dir, { ".claude/settings.json": { permissions } });
  await runProgram(claude, "mcp", "add", "up", "--", command, ...args);
  const original = readSettings();
  await runProgram(binary, "setup", "claude", "--import");
  await runProgram(binary, "setup", "claude", "--undo");
  assert.equal(readSettings(), original);

  await runProgram(binary, "setup", "claude", "--import");
  await runProgram(claude, "--allowedTools=mcp__toolcrib__exec", "--print", "go");
  assert.match(model.results[0], /Echo: moved.*get_env.*denied.*get_tiny_image.*did not run/);
  assert.doesNotMatch(model.results[0], /RAN/);

  // Claude Code has rewritten its file by now, and those edits stay.
  const expected = JSON.parse(readSettings());
  delete expected.mcpServers.toolcrib;
  expected.projects[cwd].mcpServers = JSON.parse(original).projects[cwd].mcpServers;
  await runProgram(binary, "setup", "claude", "--undo");
  assert.deepEqual(JSON.parse(readSettings()), expected);
});

test("rules that are added after the import apply, in a new work tree and during a session", async (t) => {
  const { dir, cwd } = createWorkspace(t);
  const writeUserRules = (rules) =>
    writeFiles(dir, { ".claude/settings.json": { permissions: { allow: ["mcp__up"], ...rules } } });
  const model = await startModel(
    t,
    `// @exec: {"yield_time_ms": 50000}
    for (const name of ["get_resource_links", "get_env", "get_tiny_image", "toggle_simulated_logging"])
      try { await tools["mcp__up__" + name]({}); text(name + " RAN") } catch (error) { text(error.message) }`,
    () => writeUserRules({ deny: ["mcp__up__toggle-*"] }),
  );
  const runProgram = createRunner(dir, cwd, model);
  const { command, args } = createReferenceServerEntry("everything");

  writeUserRules({});
  await runProgram(claude, "mcp", "add", "--scope=user", "up", "--", command, ...args);
  await runProgram(binary, "setup", "claude", "--import");

  const git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"];
  await runProgram(...git, "init");
  await runProgram(...git, "commit", "--allow-empty", "--message=first");
  await runProgram(...git, "worktree", "add", join(dir, "linked"));
  writeFiles(cwd, {
    ".claude/settings.local.json": { permissions: { deny: ["mcp__up__get-env"] } },
  });
  writeFiles(dir, {
    "linked/sub/.claude/settings.json": { permissions: { ask: ["mcp__up__get-tiny-image"] } },
  });

  const runInWorkTree = createRunner(dir, join(dir, "linked/sub"), model);
  await runInWorkTree(claude, "--allowedTools=mcp__toolcrib__exec", "--print", "go");
  assert.match(
    model.results[0],
    /links RAN.*get_env is denied.*get_tiny_image (needs|was denied).*logging is denied/,
  );
});
