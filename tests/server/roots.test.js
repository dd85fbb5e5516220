// The roots that upstream servers get: the agent's, or else the working directory.
import assert from "node:assert/strict";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { waitUntil } from "../support/harness.js";
import {
  connect,
  createFixture,
  createReferenceServerEntry,
  createUpstreamEntry,
  LEGACY,
  LONG_YIELD_PRAGMA,
} from "./support.js";

const STDIO = { era: LEGACY, transport: "stdio" };

async function callForText({ exec }, name) {
  const result = await exec(`${LONG_YIELD_PRAGMA}text((await tools.${name}({})).content[0].text)`);
  return result.content[1].text;
}

const listAllowed = async (agent, server) =>
  (await callForText(agent, `mcp__${server}__list_allowed_directories`)).split("\n").slice(1);

function createDirectory(fixture, name) {
  mkdirSync(fixture.resolvePath(name));
  return realpathSync(fixture.resolvePath(name));
}

/** The options of a client whose only root is the directory that `getDirectory` returns. */
const createRootsOptions = (getDirectory) => ({
  capabilities: { roots: { listChanged: true } },
  prepare: (client) =>
    client.setRequestHandler(ListRootsRequestSchema, () => ({
      roots: [{ uri: pathToFileURL(getDirectory()).href }],
    })),
});

test("without roots, a server gets the working directory, unless its arguments name one", async (t) => {
  const fixture = createFixture(t);
  const data = createDirectory(fixture, "data");
  fixture.setServers({
    bare: createReferenceServerEntry("filesystem"),
    named: createReferenceServerEntry("filesystem", [data]),
  });
  const agent = await connect(fixture, STDIO);
  assert.deepEqual(await listAllowed(agent, "bare"), [realpathSync(fixture.cwd)]);
  assert.deepEqual(await listAllowed(agent, "named"), [data]);
});

test("the working directory does not replace a directory that a shell passes to the server", async (t) => {
  const fixture = createFixture(t);
  const data = createDirectory(fixture, "data");
  const { command, args } = createReferenceServerEntry("filesystem", [data]);
  const script = `exec ${[command, ...args].map((word) => `"${word}"`).join(" ")}`;
  const wrapper = fixture.resolvePath("wrapper");
  writeFileSync(wrapper, `#!/usr/bin/env bash\n${script}\n`, { mode: 0o755 });
  fixture.setServers({
    inline: { command: "sh", args: ["-c", script] },
    wrapped: { command: wrapper },
  });
  const agent = await connect(fixture, STDIO);
  assert.deepEqual(await listAllowed(agent, "inline"), [data]);
  assert.deepEqual(await listAllowed(agent, "wrapped"), [data]);
});

test("a server with a directory as the value of an option gets no root", async (t) => {
  const fixture = createFixture(t);
  const entry = createUpstreamEntry({ CONTENTS: "1" });
  entry.args.push(`--root=${createDirectory(fixture, "data")}`);
  fixture.setServers({ modern: entry });
  const agent = await connect(fixture, STDIO);
  assert.deepEqual(JSON.parse(await callForText(agent, "mcp__modern__list_roots")), { roots: [] });
});

test("servers of both eras get the agent's roots, and their changes", async (t) => {
  const servers = {
    files: createReferenceServerEntry("filesystem"),
    modern: createUpstreamEntry({ CONTENTS: "1" }),
  };
  const fixture = createFixture(t, { servers });
  let directory = createDirectory(fixture, "first root");
  const agent = await connect(fixture, { ...STDIO, ...createRootsOptions(() => directory) });
  assert.deepEqual(await listAllowed(agent, "files"), [directory]);

  directory = createDirectory(fixture, "second");
  await agent.client.sendRootsListChanged();
  await waitUntil(async () => (await listAllowed(agent, "files"))[0] === directory);
  assert.deepEqual(JSON.parse(await callForText(agent, "mcp__modern__list_roots")), {
    roots: [{ uri: pathToFileURL(directory).href }],
  });
});

test("over HTTP, where clients share the servers, one client's roots are not passed on", async (t) => {
  const fixture = createFixture(t, { servers: { modern: createUpstreamEntry({ CONTENTS: "1" }) } });
  const agent = await connect(fixture, {
    era: LEGACY,
    transport: "http",
    ...createRootsOptions(() => "/"),
  });
  const { roots } = JSON.parse(await callForText(agent, "mcp__modern__list_roots"));
  assert.deepEqual(
    roots.map(({ uri }) => uri),
    [pathToFileURL(realpathSync(fixture.cwd)).href],
  );
});
