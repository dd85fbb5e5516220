// A server that hangs, crashes, floods or sends invalid data affects only its own calls.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  getContentText,
  getOutputText,
  isRunning,
  readProcFile,
  retryOnFailure,
  runFailingCell,
  waitUntil,
} from "../support/harness.js";
import {
  CONNECTION_MODES,
  LONG_YIELD_PRAGMA,
  openGateway,
  startServer,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

const SMALL_LIMIT = { "toolcrib.toml": "[limits]\ntool_result_mb = 1" };
const SHORT_TIMEOUT = { timeout: 2, startup_timeout_sec: 60 };
const NOT_REPEATED = /may have run, so it was not repeated/;

/** Opens a gateway to a faulty server and a healthy one, and starts both. */
async function openPair(t, options, agentFiles) {
  const [bad, good] = await Promise.all([startServer(t, options), startServer(t)]);
  const crib = await openGateway(t, { bad, good }, { agentFiles });
  const assertResponds = async (server) =>
    assert.equal(await crib.getResultText(`tools.mcp__${server}__echo({})`), "echoed");

  // Retries, because even this call can exceed a short timeout.
  await waitUntil(
    async () =>
      (await crib.exec(`${LONG_YIELD_PRAGMA}await tools.mcp__bad__echo({})`)).status ===
      "completed",
  );
  await assertResponds("good");
  const countCalls = (tool) => bad.getEvents("call").filter(({ name }) => name === tool).length;
  return { bad, crib, assertResponds, countCalls };
}

for (const { name, ...variant } of CONNECTION_MODES) {
  describe(name, () => {
    test("a crash fails the pending calls, and none is replayed", async (t) => {
      const { bad, crib, assertResponds, countCalls } = await openPair(t, variant);
      const { cellId } = await crib.exec(`${ZERO_YIELD_PRAGMA}await tools.mcp__bad__hang({})`);
      await waitUntil(() => countCalls("hang"));
      const errorMessage = await crib.getErrorMessage("tools.mcp__bad__crash({})");
      assert.match(
        errorMessage,
        variant.transport === "stdio" ? /status 3.*fatal test error/ : /closed the connection/,
      );
      assert.match(errorMessage, NOT_REPEATED);
      assert.match((await crib.wait(cellId, { yieldTimeMs: 60000 })).error, NOT_REPEATED);
      await assertResponds("good");

      if (variant.transport === "http") {
        await bad.stopProcess();
        assert.match(
          await crib.getErrorMessage("tools.mcp__bad__echo({})"),
          /not be reached.*did not run/,
        );
        await bad.restartProcess();
      }
      await assertResponds("bad");
      assert.deepEqual([countCalls("hang"), countCalls("crash")], [1, 1]);
    });

    test("invalid lines are skipped, and a malformed or oversized response fails its call", async (t) => {
      const { bad, crib, assertResponds } = await openPair(t, variant, SMALL_LIMIT);
      assert.equal(await crib.getResultText("tools.mcp__bad__send_invalid_lines({})"), "valid");
      assert.match(
        await crib.getErrorMessage("tools.mcp__bad__send_truncated_json({})"),
        /malformed reply/,
      );
      assert.match(
        await crib.getErrorMessage("tools.mcp__bad__send_invalid_content({})"),
        /content is not an array/,
      );
      assert.match(
        await crib.getErrorMessage("tools.mcp__bad__send_large_result({ mb: 3 })"),
        /too large.*tool_result_mb/,
      );
      assert.match(
        await crib.getErrorMessage("tools.mcp__bad__echo([1])"),
        /one object of named arguments/,
      );
      await assertResponds("bad");
      assert.equal(bad.getEvents("start").length, 1);
    });

    test("a flood of notifications blocks no call", async (t) => {
      const { bad, crib, assertResponds, countCalls } = await openPair(t, variant);
      await crib.exec(`${ZERO_YIELD_PRAGMA}await tools.mcp__bad__flood_notifications({})`);
      await waitUntil(
        () => countCalls("flood_notifications") && bad.getEvents("tools/list").length > 1,
      );
      for (let i = 0; i < 20; i++) await assertResponds("good");
      await assertResponds("bad");
    });
  });
}

describe("hangs", { concurrency: true }, () => {
  for (const { name, ...variant } of CONNECTION_MODES) {
    test(`${name}: a call times out, is cancelled, and leaves the server running`, async (t) => {
      // A stalled server misses the liveness check after the timeout, and is rightly replaced.
      await retryOnFailure(async () => {
        const { bad, crib, assertResponds, countCalls } = await openPair(t, {
          ...variant,
          entry: SHORT_TIMEOUT,
        });
        const { pid } = bad.getEvents("start").at(-1);
        const hanging = crib.getErrorMessage("tools.mcp__bad__hang({})");
        await assertResponds("good");
        assert.match(await hanging, /within 2 s.*raise its "timeout".*not repeated/);
        await waitUntil(
          () =>
            bad.getEvents("notifications/cancelled").length + bad.getEvents("disconnected").length,
        );
        await assertResponds("bad");
        assert.deepEqual([countCalls("hang"), isRunning(pid)], [1, true]);
      });
    });
  }

  test("an unresponsive child process is replaced", async (t) => {
    const { bad, crib, assertResponds } = await openPair(t, { entry: SHORT_TIMEOUT });
    const { pid } = bad.getEvents("start").at(-1);
    assert.match(await crib.getErrorMessage("tools.mcp__bad__block_event_loop({})"), /timed out/);
    await waitUntil(() => !isRunning(pid));
    await waitUntil(
      async () => (await crib.getErrorMessage("tools.mcp__bad__echo({})")) === "no error",
    );
    await assertResponds("good");
  });
});

for (const transport of ["stdio", "http"]) {
  test(`an unterminated line over ${transport} fails in bounded memory`, async (t) => {
    const { crib, assertResponds } = await openPair(t, { transport }, SMALL_LIMIT);
    assert.match(await crib.getErrorMessage("tools.mcp__bad__send_endless_line({})"), NOT_REPEATED);
    await assertResponds("good");

    // The stdio transport has read 256 MB at this point.
    const peakKiB = Number(readProcFile(crib.pid, "status").match(/VmHWM:\s+(\d+)/)[1]);
    assert.ok(peakKiB < 200 * 1024, `${peakKiB} KiB`);
  });
}

test("a POST is not sent again when its connection breaks, or after a 503", async (t) => {
  const { crib, assertResponds, countCalls } = await openPair(t, { transport: "http" });
  for (let i = 0; i < 3; i++) {
    await assertResponds("bad"); // leaves a connection to reuse
    assert.match(await crib.getErrorMessage("tools.mcp__bad__close_connection({})"), NOT_REPEATED);
  }
  assert.match(
    await crib.getErrorMessage("tools.mcp__bad__send_http_503({})"),
    /HTTP 503.*not repeated/,
  );
  assert.deepEqual([countCalls("close_connection"), countCalls("send_http_503")], [3, 1]);
});

test("a server that cannot start reports the cause, and delays no other server", async (t) => {
  const good = await startServer(t);
  const crib = await openGateway(t, {
    absent: { command: "no-such-program" },
    dying: { command: "sh", args: ["-c", "echo no licence >&2; exit 7"] },
    lost: { ...good.entry, cwd: "nowhere" },
    silent: { command: "sleep", args: ["600"] },
    flooding: { command: "yes" },
    good,
  });
  assert.equal(await crib.getResultText("tools.mcp__good__echo({})"), "echoed");
  for (const [server, message] of Object.entries({
    absent: /no-such-program: No such file.*mcp\.json/,
    dying: /status 7.*no licence/,
    lost: /"cwd".*is not a directory/,
  })) {
    assert.match(
      await runFailingCell(crib, `${LONG_YIELD_PRAGMA}await tools.mcp__${server}__echo({})`),
      message,
    );
  }

  await crib.exec(
    `${ZERO_YIELD_PRAGMA}await Promise.all([tools.mcp__silent__a(), tools.mcp__flooding__a()])`,
  );
  for (let i = 0; i < 20; i++)
    assert.equal(await crib.getResultText("tools.mcp__good__echo({})"), "echoed");
});

test("a JSON-RPC error rejects with its code and data", async (t) => {
  const crib = await openGateway(t, { up: await startServer(t) });
  assert.deepEqual(
    await crib.evaluate("tools.mcp__up__fail_with_credentials({}).catch((e) => [e.code, e.data])"),
    [-32000, { message: "bad credentials: undefined" }],
  );
});

test("a cell that searches or lists gets a plain array and a diagnostic for the failed server", async (t) => {
  const crib = await openGateway(t, { gone: { command: "./absent" }, good: await startServer(t) });
  await crib.getResultText("tools.mcp__good__echo({})");
  for (const code of ['searchTools("echo")', 'searchTools("qqqq")', "ALL_TOOLS"]) {
    const reply = await crib.exec(`${LONG_YIELD_PRAGMA}return ${code}`);
    assert.ok(Array.isArray(JSON.parse(getOutputText(reply))));
    assert.match(getContentText(reply), /\nLeft out: MCP server "gone"/, code);
  }
  assert.doesNotMatch(getContentText(await crib.exec("return tools.mcp__good__echo({})")), /gone/);
});
