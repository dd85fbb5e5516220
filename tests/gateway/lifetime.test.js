// No server outlives the host, and no host starts itself recursively.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connect, createFixture, getResultText, serveHttp, TOKEN } from "../server/support.js";
import { binary, isRunning, waitUntil } from "../support/harness.js";
import {
  LONG_YIELD_PRAGMA,
  MODERN,
  openGateway,
  openShell,
  startServer,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

const wrapInShell = ({ entry }, script) => ({
  command: "sh",
  args: ["-c", script, "sh", entry.command, ...entry.args],
});

for (const termination of ["close", "SIGKILL"]) {
  test(`a wrapped server that ignores EOF and SIGTERM is killed after ${termination}`, async (t) => {
    const up = await startServer(t, { ignoresShutdown: true });
    const crib = await openGateway(t, { up: wrapInShell(up, '"$@"; :') });
    await crib.exec(`${ZERO_YIELD_PRAGMA}await tools.mcp__up__hang({})`);
    await waitUntil(() => up.getEvents("call").length);
    if (termination === "close") await crib.close();
    else process.kill(crib.pid, termination);
    await waitUntil(() => !isRunning(up.getEvents("start")[0].pid));
  });
}

test("a server has time to save after its input ends", async (t) => {
  const up = await startServer(t);
  const workspace = createFixture(t);
  const saving = wrapInShell(
    up,
    `"$@"; sleep 0.05; echo saved >'${workspace.resolvePath("state")}'`,
  );
  const { runCommand } = openShell(t, { up: saving });

  // Retries, because the 500 ms delay can be too short on a loaded machine.
  await waitUntil(
    async () => (await runCommand(["call", "mcp__up__echo"])) && workspace.read("state"),
  );
});

test("a file that lists toolcrib itself does not recurse", async (t) => {
  const up = await startServer(t, { tools: [{ name: "a" }] });
  const { runCommand } = openShell(t, {
    up,
    me: { command: binary, args: ["mcp", "--direct", "*"] },
  });
  const { stdout, stderr } = await runCommand(["list"]);
  assert.deepEqual([stdout.match(/^\w+/gm), stderr], [["mcp__up__a"], ""]);
  assert.equal(up.getEvents("start").length, 1);
});

test("a server that lists its own URL does not recurse", async (t) => {
  const workspace = createFixture(t);
  const { url } = await serveHttp(workspace, ["--direct", "*"]);
  workspace.setServers({ me: { url, headers: { Authorization: `Bearer ${TOKEN}` } } });
  const { exec, client } = await connect(workspace, { era: MODERN, url });
  assert.match(
    getResultText(await exec(`${LONG_YIELD_PRAGMA}await tools.mcp__me__exec({})`)),
    /^Script failed/,
  );
  assert.equal((await client.listTools()).tools.length, 3);
});

test("another toolcrib works as an upstream server", async (t) => {
  const inner = openShell(t, { up: await startServer(t) });
  const args = ["mcp", "--agent-dir", inner.agentDir];
  const crib = await openGateway(t, { inner: { command: binary, args } });
  const code = JSON.stringify(`${LONG_YIELD_PRAGMA}return tools.mcp__up__echo({})`);
  assert.match(
    JSON.stringify(await crib.evaluate(`tools.mcp__inner__exec({ code: ${code} })`)),
    /echoed/,
  );
});
