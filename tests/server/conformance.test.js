// The official conformance suite. Its fixtures come from upstream.js, the tools under --direct.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { pipeline } from "node:stream";
import { test } from "node:test";
import { runConformance } from "../support/conformance.js";
import {
  createFixture,
  createModernCall,
  createUpstreamEntry,
  fillCache,
  LEGACY,
  MODERN,
  sendHttpRequest,
  serveHttp,
  TOKEN,
} from "./support.js";

/** The suite sends no token, so this adds it and changes nothing else. */
async function startProxy(t, target) {
  const proxy = createServer((incoming, response) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${TOKEN}` };
    const outgoing = request(target, { method: incoming.method, headers }, (upstreamResponse) => {
      response.writeHead(upstreamResponse.statusCode, upstreamResponse.headers).flushHeaders();
      pipeline(upstreamResponse, response, () => {});
    });
    incoming.pipe(outgoing).on("error", () => response.destroy());
    response.on("close", () => outgoing.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

for (const [revision, expectedCount] of [
  [LEGACY, 29],
  [MODERN, 36],
]) {
  test(`every scenario of ${revision} that applies passes`, async (t) => {
    const fixture = createFixture(t, {
      servers: { fixtures: createUpstreamEntry({ CONTENTS: "1" }) },
    });
    fillCache(fixture);
    const args = ["test_*", "json_*", "added_*"].flatMap((glob) => ["--direct", glob]);
    const server = await serveHttp(fixture, args);
    const url = await startProxy(t, server.url);

    // Starts the upstream first, because some checks time out after 500 ms.
    await sendHttpRequest(server.url, createModernCall("test_simple_text"));
    const { faults, passed } = await runConformance(
      ["server", "--url", url, "--requirements", revision],
      { outputDirectory: fixture.resolvePath("results"), page: "docs/mcp.md" },
    );
    assert.deepEqual(faults, []);
    assert.equal(passed.length, expectedCount, passed.join());
  });
}
