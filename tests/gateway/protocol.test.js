// The protocol with the official SDKs, in each era and transport, and with nonconforming servers.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, createFixture, getResultText } from "../server/support.js";
import { retryOnFailure, runFailingCell, waitUntil } from "../support/harness.js";
import {
  CONNECTION_MODES,
  createToolList,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
  openGateway,
  openShell,
  startServer,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

for (const { name, ...variant } of CONNECTION_MODES) {
  describe(name, () => {
    test("an SDK server supports pagination, calls, cancellation and list changes", async (t) => {
      const up = await startServer(t, { script: "sdk-server.js", ...variant });
      const crib = await openGateway(t, { up });
      const input = { region: " é😀\r\n", list: [null, 1.5, "\0"] };
      assert.deepEqual(await crib.evaluate(`tools.mcp__up__echo(${JSON.stringify(input)})`), {
        content: [{ type: "text", text: "echoed" }],
        structuredContent: input,
      });
      assert.equal(await crib.getErrorMessage("tools.mcp__up__return_error()"), "no");
      assert.equal(await crib.evaluate("ALL_TOOLS.length"), 5);

      const { cellId } = await crib.exec(`${ZERO_YIELD_PRAGMA}await tools.mcp__up__hang({})`);
      await waitUntil(() => up.getEvents("hanging").length);
      await crib.wait(cellId, { terminate: true });
      await waitUntil(() => up.getEvents("cancelled").length);

      // Retries, because the notification stream opens concurrently with the first calls.
      await waitUntil(async () => {
        await crib.evaluate("tools.mcp__up__change_tools({})");
        return crib.evaluate('ALL_TOOLS.some(({ name }) => name === "mcp__up__added_tool")');
      });
      assert.equal(await crib.getResultText("tools.mcp__up__added_tool({})"), "new");
      assert.match(
        await runFailingCell(crib, "await tools.mcp__up__return_error({})"),
        /mcp__up__return_error/,
      );
      assert.deepEqual([up.getEvents("start").length, crib.problems], [1, []]);

      await crib.close();
      if (variant.era === LEGACY && variant.transport === "http")
        await waitUntil(() => up.getEvents("closed").length);
    });

    test("an SDK server's elicitation reaches a client of the other era", async (t) => {
      const up = await startServer(t, { script: "sdk-server.js", ...variant });
      const { exec } = await connect(createFixture(t, { servers: { up: up.entry } }), {
        era: variant.era === MODERN ? LEGACY : MODERN,
        transport: "stdio",
        onElicit: ({ message }) => ({ action: "accept", content: { name: message } }),
      });
      assert.match(
        getResultText(
          await exec(
            `${LONG_YIELD_PRAGMA}text((await tools.mcp__up__request_input({})).content[0].text)`,
          ),
        ),
        /MCP server "up" asks: Who is there\?/,
      );
    });

    test("64-bit integers keep their digits, and a late reply is ignored", async (t) => {
      const up = await startServer(t, variant);
      const crib = await openGateway(t, { up });
      assert.match(
        await crib.getResultText(
          "tools.mcp__up__get_raw_request((await tools.mcp__up__get_large_id()).structuredContent)",
        ),
        /"id":4611686018427387905\b/,
      );

      const { cellId } = await crib.exec(
        `${ZERO_YIELD_PRAGMA}await tools.mcp__up__respond_after_cancel({})`,
      );
      await waitUntil(() => up.getEvents("call").at(-1).name === "respond_after_cancel");
      await crib.wait(cellId, { terminate: true });
      const closesStream = variant.era === MODERN && variant.transport === "http";
      await waitUntil(
        () => up.getEvents(closesStream ? "disconnected" : "notifications/cancelled").length,
      );
      assert.equal(await crib.getResultText("tools.mcp__up__echo({})"), "echoed");
    });
  });
}

describe("the timeout of a call", { concurrency: true }, () => {
  const entry = { timeout: 2, startup_timeout_sec: 60 };

  for (const { name, ...variant } of CONNECTION_MODES) {
    test(`${name}: pauses during an elicitation, and restarts on progress`, async (t) => {
      const up = await startServer(t, { ...variant, entry });
      const { exec } = await connect(createFixture(t, { servers: { up: up.entry } }), {
        era: LEGACY,
        transport: "stdio",
        onElicit: () => sleep(2500, { action: "accept", content: { name: "Ada" } }),
      });
      const callTool = async (call) =>
        getResultText(await exec(`${LONG_YIELD_PRAGMA}return tools.mcp__up__${call}`));

      // Both calls must outlast the timeout, so a stall of the machine can expire it.
      await retryOnFailure(async () => {
        const answeredCount = up.getEvents("answered").length;
        const [elicited, progressed] = await Promise.all([
          callTool("request_input({})"),
          callTool("report_progress({ ms: 2500 })"),
        ]);
        assert.match(elicited, /^Script completed.*Ada/s);
        assert.match(progressed, /^Script completed.*finished/s);
        assert.equal(up.getEvents("answered").length, answeredCount + 1);
      });
    });
  }

  test("a legacy HTTP server that ignores the probe receives initialize", async (t) => {
    const up = await startServer(t, { transport: "http", ignoresDiscover: true });
    const crib = await openGateway(t, { up });
    assert.equal(await crib.getResultText("tools.mcp__up__echo({})"), "echoed");
  });
});

test("an elicitation without a user is cancelled", async (t) => {
  const { runCommand } = openShell(t, { up: await startServer(t) });
  assert.match((await runCommand(["call", "mcp__up__request_input"])).stdout, /"text":"cancel"/);
});

test("old revisions connect, even if the server requires initialize as the first request", async (t) => {
  const revisions = ["2024-11-05", "2025-03-26", "2025-06-18", "1999-01-01"];
  const servers = await Promise.all(
    revisions.map((revision) => startServer(t, { revision, requiresInitialize: true })),
  );
  const crib = await openGateway(t, { ...servers });
  for (const index of [0, 1, 2]) {
    assert.equal(await crib.getResultText(`tools.mcp__${index}__echo({})`), "echoed");
    assert.equal(servers[index].getEvents("start").length, 1);
  }
  assert.match(
    await runFailingCell(crib, `${LONG_YIELD_PRAGMA}await tools.mcp__3__echo({})`),
    /no revision of MCP/,
  );
});

test("`protocol` skips the negotiation", async (t) => {
  const a = await startServer(t, { era: MODERN, entry: { protocol: MODERN } });
  const b = await startServer(t, { transport: "http", entry: { protocol: "2025-06-18" } });
  const crib = await openGateway(t, { a, b });
  await crib.evaluate("Promise.all([tools.mcp__a__echo(), tools.mcp__b__echo()])");
  assert.deepEqual([a.getEvents("initialize"), b.getEvents("server/discover")], [[], []]);
  assert.equal(b.getEvents("initialize")[0].params.protocolVersion, "2025-06-18");
});

test("an expired session is reopened, and the call runs once", async (t) => {
  const up = await startServer(t, { transport: "http" });
  const crib = await openGateway(t, { up });
  await crib.evaluate("tools.mcp__up__echo({})");
  await up.restartProcess();
  const all = "Promise.all([1, 2, 3].map((n) => tools.mcp__up__stringify_input({ n })))";
  assert.deepEqual(await crib.evaluate(`(await ${all}).map(({ content }) => content[0].text)`), [
    '{"n":1}',
    '{"n":2}',
    '{"n":3}',
  ]);
  assert.deepEqual([up.getEvents("initialize").length, up.getEvents("call").length], [2, 4]);
});

describe("pagination", () => {
  const tools = createToolList("a", "b");

  test("an empty cursor requests the next page", async (t) => {
    const { listToolNames } = openShell(t, { up: await startServer(t, { tools, pages: "blank" }) });
    assert.deepEqual(await listToolNames(), ["mcp__up__a", "mcp__up__b"]);
  });

  test("a repeated cursor ends the list, with a warning", async (t) => {
    const up = await startServer(t, { tools, pages: "repeating" });
    const { stdout, stderr } = await openShell(t, { up }).runCommand(["list"]);
    assert.deepEqual(stdout.match(/^\w+/gm), ["mcp__up__a", "mcp__up__b"]);
    assert.match(stderr, /"up".*repeated a cursor/);
    assert.equal(up.getEvents("tools/list").length, 2);
  });

  test("an unbounded list is truncated, with a warning", async (t) => {
    const up = await startServer(t, { pages: "endless" });
    const { stdout, stderr } = await openShell(t, { up }).runCommand(["describe", "mcp__up__t1"]);
    assert.match(stdout, /Mock t1/);
    assert.match(stderr, /does not end/);
  });
});
