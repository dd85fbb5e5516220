// exec and wait through the real Pi.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  isRunning,
  listChildren,
  readProcFile,
  root as repositoryRoot,
  waitUntil,
  writeFiles,
} from "../support/harness.js";
import {
  createExecStep,
  createRootDirectory,
  createWaitStep,
  createXsettings,
  defineShellTool,
  done,
  execInBackground,
  getCachedPrefix,
  HOLD,
  runPi,
  runPiRpc,
} from "./support.js";

test("a definition added during a session is callable, and the prompt stays the same", async (t) => {
  const root = createRootDirectory(t);
  const call = createExecStep('text(await tools.greet("you"))');
  const { requests, results } = await runPi({
    root,
    prompts: ["one", "two"],
    agentFiles: defineShellTool("shown", "true", "defer_loading = false"),
    steps: [
      call,
      () => {
        writeFiles(join(root, "agent"), defineShellTool("greet", 'echo "hello $1"'));
        return call;
      },
      done,
      call,
    ],
  });

  assert.equal(results[0].isError, true);
  assert.match(results[1].text, /^Script completed\s+hello you$/);
  assert.equal(results[2].text, results[1].text);
  assert.equal(new Set(requests.map(getCachedPrefix)).size, 1);

  const { system } = requests[0];
  assert.match(system, /Dynamic tools available in exec:\n- shown: await tools\.shown\(input\)/);
  assert.ok(existsSync(/Dynamic tools documentation: read (\S+)/.exec(system)[1]));
});

test("a slow command yields, and wait returns its result in a later prompt", async (t) => {
  const root = createRootDirectory(t);
  const { results } = await runPi({
    root,
    prompts: ["one", "two"],
    agentFiles: { ...HOLD, ...createXsettings({}, "pi-code-mode.defaultExecYieldMs = 1000") },
    steps: [
      createExecStep('text(await tools.hold("go"))'),
      done,
      (results) => {
        writeFiles(join(root, "project"), { go: "" });
        return createWaitStep(0)(results);
      },
      createWaitStep(0),
      { tool: "wait", args: { cell_id: "zz9" } },
    ],
  });

  assert.equal(results[0].details.status, "yielded");
  assert.ok(results[0].durationMs < 9000);
  assert.match(results[1].text, /^Script completed\s+saw go$/);
  assert.equal(results[1].details.status, "result");
  assert.match(results[2].text, /^Script completed/);
  assert.equal(results[3].isError, true);
  assert.match(results[3].text, /zz9/);
});

test("inputs, notifications, images and failures reach Pi", async () => {
  const { results, events, requests } = await runPi({
    agentFiles: createXsettings({ placed: ["snapshot"] }),
    steps: [
      createExecStep("text(inputs.shell)", { shell: "echo `x` ${P%/*}" }),
      createExecStep('notify("halfway"); text("kept"); throw new Error("stop")'),
      createExecStep("image((await tools.snapshot()).content[0])"),
      createExecStep('image("data:image/png;base64,@@")'),
    ],
  });

  assert.match(results[0].text, /echo `x` \$\{P%\/\*\}$/);
  assert.equal(results[1].isError, true);
  assert.match(results[1].text, /^Script failed.*halfway.*kept.*stop/s);
  const { partialResult } = events.find(({ type }) => type === "tool_execution_update");
  assert.equal(partialResult.content[0].text, "halfway");
  assert.equal(partialResult.details.notification, true);
  assert.equal(results[3].isError, true);
  assert.equal(JSON.stringify(requests.at(-1).body).match(/"url":"data:image\/png/g).length, 1);
});

test("a failed call of an MCP tool or a Pi tool rejects, with the result", async () => {
  const command = join(repositoryRoot, "node_modules/.bin/mcp-server-filesystem");
  const write = 'tools.mcp__files__write_file({ path: "missing/a", content: "x" })';
  const { results } = await runPi({
    agentFiles: {
      "mcp.json": { mcpServers: { files: { command, args: ["."] } } },
    },
    steps: [
      createExecStep(`await ${write}; text("saved")`),
      createExecStep(
        `await ${write}.catch((e) => text([e.result.isError, e.result.content[0].text === e.message]))`,
      ),
      createExecStep("await tools.explode().catch((e) => text(e.result.content))"),
    ],
  });

  assert.match(results[0].text, /^Script failed\s+Script error:\nError: .*missing/);
  assert.match(results[1].text, /^Script completed\s+\[true,true\]$/);
  assert.match(results[2].text, /^Script completed\s+.*"text":"the boiler burst"/);
});

test("an image that is too wide for a provider goes to Pi, which resizes it", async () => {
  const data = readFileSync(join(import.meta.dirname, "fixtures/wide.png"), "base64");
  const { requests } = await runPi({
    steps: [createExecStep(`image({ type: "image", data: "${data}" })`)],
  });
  const [, sent] = /"url":"data:image\/png;base64,([^"]+)/.exec(
    JSON.stringify(requests.at(-1).body),
  );

  assert.equal(Buffer.from(sent, "base64").readUInt32BE(16), 2000);
});

test("a model with grammar tools writes raw source", async () => {
  const { requests, results } = await runPi({
    compat: { supportsOpenAIGrammarTools: true },
    steps: [{ tool: "exec", raw: '// @exec: {"max_output_tokens": 50}\ntext("a\\"b")' }],
  });

  const tool = requests[0].tools.find(({ custom }) => custom?.name === "exec");
  assert.doesNotMatch(JSON.stringify(tool), /\binputs\b/);
  assert.match(results[0].text, /^Script completed\s+a"b$/);
});

test("aborting exec stops its cell and its Pi calls; aborting wait leaves both running", async (t) => {
  const root = createRootDirectory(t);
  const hasProjectFile = (name) => existsSync(join(root, "project", name));
  const steps = [
    execInBackground('await tools.hold("go"); text(await tools.weather({ city: "Oslo" }))'),
    createWaitStep(0),
    createExecStep("await tools.linger()"),
    createWaitStep(0),
  ];
  const agentFiles = { ...HOLD, ...createXsettings({ placed: ["linger", "weather"] }) };

  await runPiRpc({ root, agentFiles, steps }, async (pi) => {
    pi.send({ type: "prompt", message: "one" });
    await pi.waitForEvent({ type: "tool_execution_start", toolName: "wait" });
    await pi.request({ type: "abort" });
    await pi.waitForEvent({ type: "agent_settled" });

    pi.send({ type: "prompt", message: "two" });
    await waitUntil(() => hasProjectFile("lingering"));
    await pi.request({ type: "abort" });
    await pi.waitForEvent({ type: "agent_settled" });
    await waitUntil(() => hasProjectFile("aborted"));

    // No tool is running now, so this verifies that Pi's context stays valid after its call.
    writeFiles(join(root, "project"), { go: "" });
    await pi.waitForEvent({ type: "tool_execution_end", toolName: "weather" });
    await pi.prompt();
    assert.match(pi.results[2].text, /^Script terminated/);
    assert.match(pi.results[3].text, /^Script completed\s+sunny in Oslo$/);
  });
});

test("a killed host fails only the running call", async () => {
  const steps = [
    createExecStep('store("n", 7); await searchTools("weather")'),
    createExecStep('notify("ready"); await tools.hold("never")'),
    createExecStep('text([load("n"), await tools.weather({ city: "Rome" })])'),
  ];
  const placement = createXsettings({ placed: ["weather", "tool_search"], deferred: ["weather"] });

  await runPiRpc({ agentFiles: { ...HOLD, ...placement }, steps }, async (pi) => {
    pi.send({ type: "prompt", message: "go" });
    await pi.waitForEvent({ type: "tool_execution_update" });
    process.kill(listChildren(pi.pid)[0], "SIGKILL");
    await pi.waitForEvent({ type: "agent_settled" });

    assert.equal(pi.results[1].isError, true);
    assert.match(pi.results[1].text, /SIGKILL/);
    assert.match(pi.results[2].text, /\[7,"sunny in Rome"\]$/);
    assert.equal(new Set(pi.requests.map(getCachedPrefix)).size, 1);
  });
});

test("/reload and quitting end the host and its commands", async (t) => {
  const root = createRootDirectory(t);
  const getPidPath = (name) => join(root, "project", name);
  const sleeper = defineShellTool("sleeper", 'echo $$ > "$1.tmp"; mv "$1.tmp" "$1"; exec sleep 90');
  const steps = [
    createExecStep('store("kept", 1)'),
    execInBackground('await tools.sleeper("first")'),
    done,
    createExecStep('text(load("kept"))'),
    execInBackground('await tools.sleeper("second")'),
  ];
  const pids = [];
  const recordPids = async (pi, name) => {
    await waitUntil(() => existsSync(getPidPath(name)));
    pids.push(...listChildren(pi.pid), Number(readFileSync(getPidPath(name), "utf8")));
  };

  await runPiRpc({ root, agentFiles: sleeper, steps }, async (pi) => {
    await pi.prompt();
    await recordPids(pi, "first");
    await pi.request({ type: "prompt", message: "/again" });
    await waitUntil(() => !pids.some(isRunning));

    await pi.prompt();
    await recordPids(pi, "second");
    assert.match(pi.results[2].text, /^Script completed\s+1$/);
    assert.equal(new Set(pi.requests.map(getCachedPrefix)).size, 1);
  });
  assert.equal(pids.length, 4);
  await waitUntil(() => !pids.some(isRunning));
});

test("a Pi that is killed leaves no process behind", async () => {
  const listDescendants = (pid) =>
    listChildren(pid).flatMap((child) => [child, ...listDescendants(child)]);
  const agentFiles = defineShellTool("sleeper", "exec sleep 90");

  await runPiRpc({ agentFiles, steps: [execInBackground("await tools.sleeper()")] }, async (pi) => {
    await pi.prompt();
    await waitUntil(() =>
      listDescendants(pi.pid).some((pid) => readProcFile(pid, "comm") === "sleep\n"),
    );
    const pids = listDescendants(pi.pid);
    process.kill(pi.pid, "SIGKILL");
    await waitUntil(() => !pids.some(isRunning));
  });
});

test("without a host, Pi continues and reports the reason", async () => {
  const { requests, stderr } = await runPi({ env: { TOOLCRIB_BINARY: "/nonexistent/toolcrib" } });

  assert.match(stderr, /toolcrib: .*\/nonexistent\/toolcrib/);
  assert.ok(requests[0].toolNames.includes("read"));
});
