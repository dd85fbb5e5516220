// User interaction: approvals, cells that end unobserved, and stopping a cell.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { listChildren, retryOnFailure, waitUntil, writeFiles } from "../support/harness.js";
import { getContentText } from "../support/scripted-model.js";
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
  parseCellId,
  runPi,
  runPiRpc,
} from "./support.js";

const DEPLOY = defineShellTool("deploy", 'touch "$1"', "ask = true");
const getCompletionMessages = (pi) =>
  pi.events.filter(({ type, message }) => type === "message_end" && message.role === "custom");
const countOccurrences = ({ body }, text) => JSON.stringify(body.messages).split(text).length - 1;

test("ask goes to Pi's dialog, one prompt at a time", async (t) => {
  const root = createRootDirectory(t);
  const steps = [
    createExecStep('await Promise.allSettled(["staging", "live"].map((to) => tools.deploy(to)))'),
  ];

  await runPiRpc({ root, agentFiles: DEPLOY, steps }, async (pi) => {
    pi.send({ type: "prompt", message: "go" });
    for (const [index, target] of ["staging", "live"].entries()) {
      const { id, title } = await pi.waitForEvent({ method: "select" });
      assert.match(title, new RegExp(`deploy.*${target}`, "s"));
      await pi.request({ type: "get_state" });
      assert.equal(pi.events.filter(({ method }) => method === "select").length, index + 1);
      pi.send({
        type: "extension_ui_response",
        id,
        value: target === "staging" ? "Allow once" : "Deny",
      });
    }
    await pi.waitForEvent({ type: "agent_settled" });
  });
  assert.ok(existsSync(join(root, "project/staging")));
  assert.ok(!existsSync(join(root, "project/live")));
});

test("a grant in Pi's dialog answers the queued prompts, and the cell does not yield meanwhile", async () => {
  const code = 'await Promise.all([..."abc"].map((to) => tools.deploy(to)))';
  const steps = [`// @exec: {"yield_time_ms": 2000}\n${code}`, code, code].map((source) =>
    createExecStep(source),
  );

  await retryOnFailure(async () => {
    await runPiRpc({ agentFiles: DEPLOY, steps }, async (pi) => {
      pi.send({ type: "prompt", message: "go" });
      for (const scope of ["cell", "session"]) {
        const { id } = await pi.waitForEvent({ method: "select" });
        if (scope === "cell") await sleep(2200);
        pi.send({ type: "extension_ui_response", id, value: `Allow this tool for this ${scope}` });
      }
      await pi.waitForEvent({ type: "agent_settled" });

      assert.equal(pi.events.filter(({ method }) => method === "select").length, 2);
      for (const { text } of pi.results) assert.match(text, /^Script completed/);
    });
  });
});

test("a cell does not yield during the dialog of a permission hook", async () => {
  const steps = [
    createExecStep('// @exec: {"yield_time_ms": 2000}\nreturn tools.weather({ city: "Area 51" })'),
  ];
  const agentFiles = createXsettings({ placed: ["weather"] });

  await retryOnFailure(async () => {
    await runPiRpc({ fixtures: ["tools", "permission-hook"], agentFiles, steps }, async (pi) => {
      pi.send({ type: "prompt", message: "go" });
      const { id } = await pi.waitForEvent({ method: "confirm" });
      await sleep(2200);
      pi.send({ type: "extension_ui_response", id, confirmed: true });
      await pi.waitForEvent({ type: "agent_settled" });
      assert.match(pi.results[0].text, /^Script completed/);
    });
  });
});

test("ask rejects the call in a headless Pi", async (t) => {
  const root = createRootDirectory(t);
  const { results } = await runPi({
    root,
    agentFiles: DEPLOY,
    steps: [createExecStep('await tools.deploy("x")')],
  });

  assert.equal(results[0].isError, true);
  assert.ok(!existsSync(join(root, "project/x")));
});

test("a cell that ends unobserved is shown, and with wake starts a turn", async (t) => {
  const root = createRootDirectory(t);
  const steps = [
    execInBackground('const saw = await tools.hold("quiet"); text(1); text(2); text(saw)'),
    execInBackground('text(await tools.hold("loud"))', { wake: true }),
    done,
    createWaitStep(0),
  ];

  await runPiRpc({ root, agentFiles: HOLD, steps }, async (pi) => {
    await pi.prompt();
    writeFiles(join(root, "project"), { quiet: "" });
    await waitUntil(() => getCompletionMessages(pi).length === 1);
    assert.equal(getCompletionMessages(pi)[0].message.display, true);
    assert.equal((await pi.request({ type: "get_state" })).isStreaming, false);
    assert.equal(pi.requests.length, 3);

    writeFiles(join(root, "project"), { loud: "" });
    await pi.waitForEvent({ type: "agent_settled" });
    assert.equal(countOccurrences(pi.requests[3], "saw quiet"), 1);
    assert.equal(countOccurrences(pi.requests[3], "saw loud"), 1);
    assert.match(pi.results[2].text, /^Script completed\s+1\n2\nsaw quiet$/);
    assert.match(
      getContentText(getCompletionMessages(pi)[0].message.content),
      /Script completed\n1\n2\nsaw quiet/,
    );
    assert.match(pi.requests[0].system, /"wake": true/);
    assert.equal(new Set(pi.requests.map(getCachedPrefix)).size, 1);
  });
});

test("the cells of a host that exits are reported once, and one with wake starts a turn", async () => {
  const steps = [
    execInBackground('await tools.hold("never")'),
    createExecStep('text("over")'),
    execInBackground('await tools.hold("never")', { wake: true }),
    done,
    createExecStep("text(6 * 7)"),
  ];

  await runPiRpc({ agentFiles: HOLD, steps }, async (pi) => {
    await pi.prompt();
    process.kill(listChildren(pi.pid)[0], "SIGKILL");
    await pi.waitForEvent({ type: "agent_settled" });

    const lost = [pi.results[0], pi.results[2]].map(parseCellId);
    assert.deepEqual(
      getCompletionMessages(pi).map(({ message }) => message.details.cellId),
      lost,
    );
    assert.equal(countOccurrences(pi.requests.at(-1), "host ended (SIGKILL)"), 2);
    assert.match(pi.results[3].text, /42$/);
  });
});

test("a headless Pi that awaits wake is notified when the host exits", async () => {
  const { requests } = await runPi({
    fixtures: ["event-files"],
    agentFiles: defineShellTool(
      "crash",
      'until [ -e "$1" ]; do sleep 0.02; done; kill -KILL $PPID',
    ),
    steps: [execInBackground('await tools.crash("agent_end.event")', { wake: true })],
  });

  assert.equal(countOccurrences(requests.at(-1), "host ended (SIGKILL)"), 1);
});

test("a cell can still call Pi's tools after a wait on it was rejected", async (t) => {
  const root = createRootDirectory(t);
  const agentFiles = { ...HOLD, ...createXsettings({ placed: ["weather"] }) };
  const steps = [
    execInBackground('await tools.hold("go"); text(await tools.weather({ city: "Oslo" }))'),
    createWaitStep(0, { yield_time_ms: 1e30 }),
  ];

  await runPiRpc({ root, agentFiles, steps }, async (pi) => {
    await pi.prompt();
    assert.equal(pi.results[1].isError, true);
    writeFiles(join(root, "project"), { go: "" });
    await waitUntil(() => getCompletionMessages(pi).length === 1);
    assert.match(getContentText(getCompletionMessages(pi)[0].message.content), /sunny in Oslo/);
  });
});

test("during a run, a completion reaches the next request once; a headless Pi awaits wake", async () => {
  const pause = "await new Promise((resolve) => setTimeout(resolve, 300))";
  const { requests } = await runPi({
    agentFiles: { ...HOLD, ...defineShellTool("mark", 'touch "$1"') },
    steps: [
      execInBackground('text(await tools.hold("a"))'),
      execInBackground('text(await tools.hold("b"))'),
      (results) => [
        createExecStep(`await tools.mark("a"); await tools.mark("b"); for (const id of ${JSON.stringify(results.map(parseCellId))})
                while (!(await recall(id).catch(() => {}))?.output) ${pause}`),
        createWaitStep(1)(results),
      ],
      execInBackground(`${pause}; ${pause}; text("aw" + "ake")`, { wake: true }),
    ],
  });

  assert.equal(countOccurrences(requests[3], "saw a"), 1);
  assert.equal(countOccurrences(requests[3], "saw b"), 1);
  assert.equal(countOccurrences(requests.at(-1), "awake"), 1);
});

test("/toolcrib stop takes an ID or all, and reports any other argument", async () => {
  const steps = Array(3).fill(execInBackground('await tools.hold("never")'));

  await runPiRpc({ agentFiles: HOLD, steps }, async (pi) => {
    const sendCommand = (args) => pi.request({ type: "prompt", message: `/toolcrib ${args}` });
    const readWarning = async () => (await pi.waitForEvent({ method: "notify" })).message;
    await pi.prompt();
    const ids = pi.results.map(parseCellId);

    await sendCommand("stop zz9");
    assert.ok((await readWarning()).includes(ids.join(", ")));
    await sendCommand("halt");
    assert.match(await readWarning(), /one of: list, stop/);

    await sendCommand(`stop #${ids[1]}`);
    await sendCommand("stop all");
    await waitUntil(() => getCompletionMessages(pi).length === 3);
    const stopped = getCompletionMessages(pi).map(({ message }) => message.details.cellId);
    assert.deepEqual(stopped, [ids[1], ids[0], ids[2]]);
    await sendCommand("stop all");
    assert.match(await readWarning(), /No cell is live/);
  });
});

test("/toolcrib lists live cells and stops one", async () => {
  const steps = [execInBackground('await tools.hold("never")', { wake: true })];

  await runPiRpc({ agentFiles: HOLD, steps }, async (pi) => {
    await pi.prompt();
    pi.send({ type: "prompt", message: "/toolcrib" });
    const { id, options } = await pi.waitForEvent({ method: "select" });
    const value = options.find((option) => option.includes(parseCellId(pi.results[0])));
    assert.match(value, /hold/);
    pi.send({ type: "extension_ui_response", id, value });

    await waitUntil(() => getCompletionMessages(pi).length === 1);
    assert.equal(getCompletionMessages(pi)[0].message.details.status, "terminated");
    assert.equal((await pi.request({ type: "get_state" })).isStreaming, false);
  });
});
