// Deferral, loaded tools and the store across resume, fork and branch.

import assert from "node:assert/strict";
import { appendFileSync, globSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { LONG_YIELD_PRAGMA } from "../server/support.js";
import {
  createExecStep,
  createRootDirectory,
  createSearchStep,
  createXsettings,
  done,
  getCachedPrefix,
  runPi,
  runPiRpc,
  SERVER,
} from "./support.js";

const DEFERRED = ["weather", "translate", "write", "edit"];
const getDeclaredTools = ({ toolNames }) => DEFERRED.filter((name) => toolNames.includes(name));

test("--continue keeps what was deferred, loaded and stored", async (t) => {
  const root = createRootDirectory(t);
  const first = await runPi({
    root,
    agentFiles: createXsettings({ deferred: DEFERRED }),
    steps: [
      createSearchStep("weather", 1),
      createExecStep('store("id", 4611686018427387905n); store("n", 1); store("old", 1)'),
      createExecStep('store("old", undefined)'),
      createExecStep('store("deepest", JSON.parse("[".repeat(1024) + "]".repeat(1024)))'),
      createExecStep('store("n", "two \\ud83d\\u0000")'),
    ],
  });

  const second = await runPi({
    root,
    flags: ["--continue"],
    steps: [
      createSearchStep("write", 1),
      createExecStep('text(load("deepest").length); text(load("id")); text(escape(load("n")))'),
      createExecStep('text(load("old"))'),
    ],
  });
  assert.equal(getCachedPrefix(second.requests[0]), getCachedPrefix(first.requests.at(-1)));
  assert.deepEqual(getDeclaredTools(second.requests[1]), ["weather", "write"]);
  assert.match(second.results[1].text, /\b1\s*4611686018427387905\s*two%20%uD83D%00$/);
  assert.match(second.results[2].text, /\bundefined$/);

  // A later release may add records that this one cannot read.
  const [file] = globSync(join(root, "agent/sessions/**/*.jsonl"));
  const { id, timestamp } = JSON.parse(readFileSync(file, "utf8").trimEnd().split("\n").at(-1));
  const data = { version: 2, loaded: ["translate"] };
  const future = { type: "custom", customType: "toolcrib", data, id: "f", parentId: id, timestamp };
  appendFileSync(file, `${JSON.stringify(future)}\n`);

  const third = await runPi({
    root,
    flags: ["--continue"],
    agentFiles: createXsettings({ deferred: ["weather", "translate", "write"] }),
  });
  assert.deepEqual(getDeclaredTools(third.requests[0]), ["weather", "write", "edit"]);
});

test("after --continue, a loaded MCP tool is in the first request", async (t) => {
  const root = createRootDirectory(t);
  const fixtures = ["tools", "event-files"];
  const inputEventPath = join(root, "project/input.event");

  // The server starts only after the prompt, so the first request must wait for it.
  const script = `until [ -e "$0" ]; do sleep 0.02; done; exec ${SERVER}`;
  const mcpServers = {
    slow: { command: "sh", args: ["-c", script, inputEventPath] },
    broken: { command: "false" },
  };
  await runPi({
    root,
    fixtures,
    agentFiles: { "mcp.json": { mcpServers } },
    steps: [
      // A call waits for its server for longer than a search does.
      createExecStep(`${LONG_YIELD_PRAGMA}await tools.mcp__slow__echo({ message: "" })`),
      createSearchStep("echo", 1),
    ],
  });
  rmSync(inputEventPath);

  const steps = [{ tool: "mcp__slow__echo", args: { message: "again" } }];
  const { requests, results } = await runPi({ root, fixtures, flags: ["--continue"], steps });
  assert.ok(requests[0].toolNames.includes("mcp__slow__echo"));
  assert.match(results[0].text, /Echo: again/);
});

test("compaction keeps what was loaded and stored, through a reload too", async () => {
  const settings = { compaction: { keepRecentTokens: 1 } };
  const agentFiles = { ...createXsettings({ deferred: DEFERRED }), "settings.json": settings };
  const steps = [createSearchStep("weather", 1), createExecStep('store("n", 1)'), done];

  await runPiRpc({ agentFiles, steps }, async (pi) => {
    await pi.prompt();
    await pi.request({ type: "compact" });
    await pi.request({ type: "prompt", message: "/again" });
    steps[pi.requests.length] = createExecStep('text(load("n"))');
    await pi.prompt();

    assert.doesNotMatch(JSON.stringify(pi.requests.at(-1).body.messages), /Loaded tools/);
    assert.deepEqual(getDeclaredTools(pi.requests.at(-1)), ["weather"]);
    assert.match(pi.results.at(-1).text, /^Script completed\s+1$/);
  });
});

test("a fork, a branch and a new session see only their own history", async () => {
  const show = createExecStep('text(load("n"))');
  const steps = [
    ...[createSearchStep("weather", 1), createExecStep('store("n", 1)'), done],
    ...[createSearchStep("write", 1), createExecStep('store("n", 2)'), done],
    ...[show, done, createSearchStep("write", 1), done, show, done, show],
  ];

  await runPiRpc({ agentFiles: createXsettings({ deferred: DEFERRED }), steps }, async (pi) => {
    const assertBranchState = async (tools, value) => {
      await pi.prompt();
      assert.deepEqual(getDeclaredTools(pi.requests.at(-1)), tools);
      assert.match(pi.results.at(-1).text, new RegExp(`${value}$`));
    };

    await pi.prompt("one");
    await pi.prompt("two");
    const { entryId } = (await pi.request({ type: "get_fork_messages" })).messages[1];

    await pi.request({ type: "prompt", message: `/goto ${entryId}` });
    await assertBranchState(["weather"], "1");
    await assertBranchState(["weather", "write"], "Loaded tools: write.");
    await pi.request({ type: "fork", entryId });
    await assertBranchState(["weather"], "1");
    await pi.request({ type: "new_session" });
    await assertBranchState([], "undefined");
  });
});
