// The scopes of an approval, and the yield timer during a prompt, in the JS client and a terminal.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  binary,
  createWorkspace,
  defineShellTool,
  openCrib,
  retryOnFailure,
  runCell,
  runFailingCell,
  waitUntil,
  writeFiles,
} from "../support/harness.js";

const agentFiles = { "toolcrib.toml": '[policy]\nask = ["*"]\n' };
const tools = { echoFirst: (input) => input, echoSecond: (input) => input };

test("an approval covers one tool for one call, cell or session", async (t) => {
  for (const [response, expected] of [
    [true, "echoFirst echoFirst echoSecond echoFirst echoFirst echoSecond"],
    ["once", "echoFirst echoFirst echoSecond echoFirst echoFirst echoSecond"],
    ["cell", "echoFirst echoSecond echoFirst echoSecond"],
    ["session", "echoFirst echoSecond"],
  ]) {
    const prompts = [];
    const onAsk = ({ tool, scopes }) => {
      assert.deepEqual(scopes, ["once", "cell", "session"]);
      prompts.push(tool);
      return response;
    };
    const crib = await openCrib(t, { agentFiles, tools, onAsk });
    const code = "await tools.echoFirst(1); await tools.echoFirst(2); await tools.echoSecond(3)";
    await runCell(crib, code);
    await runCell(crib, code);
    assert.equal(prompts.join(" "), expected);
  }
});

test("a grant answers the open prompts that it covers, and deny overrides it", async (t) => {
  const prompts = [];
  const onAsk = (_question, { signal }) =>
    new Promise((resolve) => prompts.push({ resolve, signal }));
  const crib = await openCrib(t, { agentFiles, tools, onAsk });
  const otherCell = runCell(crib, 'return tools.echoFirst("other")');
  await waitUntil(() => prompts.length === 1);
  const cell = runCell(
    crib,
    "return (await Promise.all([tools.echoFirst(1), tools.echoSecond(2), tools.echoFirst(3), tools.echoFirst(4)])).join()",
  );
  await waitUntil(() => prompts.length === 5);

  prompts[3].resolve("cell");
  await waitUntil(() => prompts[4].signal.aborted);
  assert.deepEqual(
    prompts.map(({ signal }) => signal.aborted),
    [false, true, false, false, true],
  );
  prompts[2].resolve("session");
  assert.equal(await cell, "1,2,3,4");
  prompts[0].resolve(true);
  assert.equal(await otherCell, "other");

  writeFiles(crib.agentDir, { "toolcrib.toml": '[policy]\nask = ["*"]\ndeny = ["echoSecond"]\n' });
  assert.match(
    await runFailingCell(crib, "await tools.echoSecond(1)"),
    /denied by the user's policy/,
  );
});

test("the yield timer stops during a prompt, and does not restart after one", async (t) => {
  const onAsk = ({ input }) => (input === "slow" ? sleep(1500, true) : true);
  const crib = await openCrib(t, { agentFiles, tools, onAsk });
  const pragma = '// @exec: {"yield_time_ms": 1000}\n';

  await retryOnFailure(async () => {
    assert.equal((await crib.exec(`${pragma}await tools.echoFirst("slow")`)).status, "completed");
  });
  const loop = "for (;;) await tools.echoFirst(await new Promise((r) => setTimeout(r, 50)))";
  assert.equal((await crib.exec(pragma + loop)).status, "running");
});

test("a terminal offers the scopes, and shows no prompt that a grant has answered", (t) => {
  const { agentDir, cwd } = createWorkspace(t, {
    agentFiles: { ...agentFiles, "dynamic-tools/say.toml": defineShellTool('echo "$1"') },
    projectFiles: {
      "cell.js": 'return (await Promise.all([..."abc"].map((x) => tools.say(x)))).join()',
    },
  });
  const command = `${binary} exec cell.js --agent-dir ${agentDir}`;
  const { stdout } = spawnSync("script", ["-qec", command, "/dev/null"], {
    cwd,
    input: "c\n",
    encoding: "utf8",
  });

  assert.equal(stdout.match(/Allow the tool say/g).length, 1, stdout);
  assert.match(stdout, /c for this cell.*a,b,c/s);
});
