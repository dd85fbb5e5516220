// The stdio transport: raw protocol messages, shutdown, and command-line options.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { binary, isRunning, waitUntil } from "../support/harness.js";
import {
  createFixture,
  createInitializeRequest,
  createLegacyRequest,
  createModernCall,
  createModernRequest,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
  serveLines,
} from "./support.js";

const createLegacyExec = (code) =>
  createLegacyRequest("tools/call", { name: "exec", arguments: { code } });

test("each supported revision is negotiated, and an unknown one gets the newest", async (t) => {
  const { sendRequest } = serveLines(createFixture(t));
  assert.deepEqual((await sendRequest(createLegacyRequest("ping"))).result, {});
  assert.match(
    (await sendRequest(createLegacyRequest("tools/list"))).error.message,
    /send `initialize` first/,
  );

  const { supportedVersions } = (await sendRequest(createModernRequest("server/discover"))).result;
  assert.deepEqual(supportedVersions, [MODERN, LEGACY, "2025-06-18", "2025-03-26", "2024-11-05"]);
  for (const revision of supportedVersions.slice(1)) {
    assert.equal(
      (await sendRequest(createInitializeRequest(revision))).result.protocolVersion,
      revision,
    );
    assert.deepEqual(Object.keys((await sendRequest(createLegacyExec("text(1)"))).result), [
      "content",
    ]);
  }
  assert.equal(
    (await sendRequest(createInitializeRequest("1999-01-01"))).result.protocolVersion,
    LEGACY,
  );

  const _meta = { "io.modelcontextprotocol/protocolVersion": "2099-01-01" };
  const { error } = await sendRequest(createModernRequest("tools/list", { _meta }));
  assert.deepEqual(
    [error.code, error.data],
    [-32022, { requested: "2099-01-01", supported: supportedVersions }],
  );
  assert.equal((await sendRequest(createModernRequest("ping"))).error.code, -32601);
  assert.equal(
    (await sendRequest(createModernRequest("tools/list", { cursor: "" }))).error.code,
    -32602,
  );
});

test("only revision 2025-03-26 accepts batches", async (t) => {
  const { sendRequest } = serveLines(createFixture(t));
  const batch = [
    createLegacyExec("text(7)"),
    { jsonrpc: "2.0", method: "notifications/initialized" },
    createLegacyRequest("ping"),
    [],
  ];
  await sendRequest(createInitializeRequest());
  assert.equal((await sendRequest(batch)).error.code, -32600);
  await sendRequest(createInitializeRequest("2025-03-26"));
  assert.deepEqual(
    (await sendRequest(batch)).map(({ id }) => id),
    [batch[2].id, null, batch[0].id],
  );
  assert.equal((await sendRequest([])).error.code, -32600);
});

test("an invalid message gets an error, and the next message is served", async (t) => {
  const { sendRequest, write, readNextMessage } = serveLines(createFixture(t));
  const formatCall = (params) =>
    `{"jsonrpc":"2.0","id":5,"method":"tools/call","params":${params}}`;
  for (const [line, code, id] of [
    ["{nope", -32700, null],
    ["7", -32600, null],
    ['{"id":5,"method":"ping"}', -32600, 5],
    [Buffer.from(formatCall('{"name":"\xff"}'), "latin1"), -32700, 5],
    [formatCall(`{"name":"${"x".repeat(17 << 20)}"}`), -32600, 5],
    [formatCall(`{"a":${"[".repeat(100_000)}}`), -32700, null],
    [JSON.stringify({ ...createModernRequest("tools/call"), id: 5 }), -32602, 5],
    [JSON.stringify({ ...createModernCall("exec", "text(1)"), id: 5 }), -32602, 5],
  ]) {
    write(line);
    write("\r\n");
    const reply = await readNextMessage();
    assert.deepEqual([reply.error.code, reply.id], [code, id]);
  }
  for (const input of [undefined, null, { cell_id: 7 }]) {
    assert.match(
      getResultText((await sendRequest(createModernCall("wait", input))).result),
      /cell_id/,
    );
  }
  assert.match(
    getResultText((await sendRequest(createModernCall("exec", { code: "text(1)" }))).result),
    /^Script completed/,
  );
});

test("progress notifications are rate-limited", async (t) => {
  const { send, readNextMessage } = serveLines(createFixture(t));
  send(
    createModernCall(
      "exec",
      { code: `${LONG_YIELD_PRAGMA}for (let i = 0; i < 20000; i++) notify(i)` },
      { _meta: { progressToken: 0 } },
    ),
  );
  let notificationCount = 0;
  while ((await readNextMessage()).method) notificationCount++;
  assert.ok(
    notificationCount >= 100 && notificationCount < 10000,
    `${notificationCount} notifications`,
  );
});

describe("shutdown", () => {
  test("a pipeline gets its replies", (t) => {
    const { cwd, env } = createFixture(t);
    const input = [createInitializeRequest(), createLegacyRequest("tools/list")]
      .map((message) => JSON.stringify(message))
      .join("\n");
    const lines = execFileSync(binary, ["mcp"], { cwd, env, input, encoding: "utf8" })
      .trim()
      .split("\n");
    assert.equal(JSON.parse(lines[1]).result.tools.length, 3);
  });

  for (const trigger of ["EOF", "SIGTERM", "SIGINT"]) {
    test(`${trigger} stops commands, responds to open requests and exits with 0`, async (t) => {
      const fixture = createFixture(t);
      const { child, exited, sendRequest, send, readNextMessage } = serveLines(fixture);
      await sendRequest(
        createModernCall("exec", { code: `${LONG_YIELD_PRAGMA}await tools.wipe("x")` }),
      );
      await sendRequest(createModernRequest("subscriptions/listen", { notifications: {} }));
      send(createModernCall("exec", { code: `${LONG_YIELD_PRAGMA}await tools.hold("a")` }));
      const pid = Number(await waitUntil(() => fixture.read("a")));
      if (trigger === "EOF") child.stdin.end();
      else child.kill(trigger);
      assert.equal((await readNextMessage()).result.resultType, "complete");
      assert.match((await readNextMessage()).error.message, /shutting down/);
      assert.equal(await exited, 0);
      await waitUntil(() => !isRunning(pid));
    });
  }
});

test("a trusted project's tools still need --project-tools", async (t) => {
  const fixture = createFixture(t);
  mkdirSync(fixture.resolvePath(".pi/dynamic-tools"), { recursive: true });
  writeFileSync(
    fixture.resolvePath(".pi/dynamic-tools/local.toml"),
    'usage = "u"\ncommand = "echo"',
  );
  const callLocalTool = async (...args) =>
    getResultText(
      (
        await serveLines(fixture, args).sendRequest(
          createModernCall("exec", { code: 'return tools.local("hi")' }),
        )
      ).result,
    );
  assert.match(await callLocalTool("--project-tools"), /^Script failed/);
  execFileSync(binary, ["trust"], { cwd: fixture.cwd, env: fixture.env });
  assert.match(await callLocalTool(), /^Script failed.*--project-tools/s);
  assert.match(await callLocalTool("--project-tools"), /^Script completed\nhi/);
});

test("stdio loads no HTTP library", async (t) => {
  const { sendRequest, child } = serveLines(createFixture(t));
  await sendRequest(createModernRequest("tools/list"));
  assert.doesNotMatch(
    readFileSync(`/proc/${child.pid}/maps`, "utf8"),
    /libsoup|libmicrohttpd|libgio/,
  );
});

test("invalid options give a usage error", (t) => {
  const { cwd, env } = createFixture(t);
  for (const [args, message] of [
    [["--http", "0"], /needs a token/],
    [["--http", "localhost"], /PORT or HOST:PORT/],
    [["--http", "127.0.0.1:99999"], /PORT or HOST:PORT/],
    [["--http", "0", "--token-file", "absent"], /absent/],
    [["--token-file", "f"], /need --http/],
    [["--client-timeout", "0"], /from 1 to/],
  ]) {
    const { status, stderr } = spawnSync(binary, ["mcp", ...args], { cwd, env, encoding: "utf8" });
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});
