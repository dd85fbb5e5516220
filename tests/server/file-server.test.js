// Files that are not UTF-8 or are too large for a client, through the real server-filesystem.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import {
  CONNECTION_MODES,
  connect,
  createFixture,
  createReferenceServerEntry,
  fillCache,
  getResultText,
  LONG_YIELD_PRAGMA,
} from "./support.js";

const [legacyStdio] = CONNECTION_MODES;

const createFileServerFixture = (t) =>
  createFixture(t, { servers: { files: createReferenceServerEntry("filesystem", ["."]) } });

test("a cell cannot write back a Latin-1 file that a server has decoded", async (t) => {
  const fixture = createFileServerFixture(t);
  const { exec } = await connect(fixture, legacyStdio);
  const latin1 = Buffer.from("café 1", "latin1");
  const editFile = (path) =>
    exec(`${LONG_YIELD_PRAGMA}const path = "${path}";
      const file = await tools.mcp__files__read_text_file({ path });
      await tools.mcp__files__write_file({ path, content: file.text.replace("1", "2") });`);

  writeFileSync(fixture.resolvePath("latin1.txt"), latin1);
  assert.match(getResultText(await editFile("latin1.txt")), /write_file did not run: .*U\+FFFD/);
  assert.deepEqual(readFileSync(fixture.resolvePath("latin1.txt")), latin1);

  writeFileSync(fixture.resolvePath("source.js"), '"\\uFFFD" + 1');
  await editFile("source.js");
  assert.equal(fixture.read("source.js"), '"\\uFFFD" + 2');
});

test("a direct result's blob stays valid Base64 when a secret in it is redacted", async (t) => {
  const fixture = createFileServerFixture(t);
  const secret = "zq8Kd93mXw71LpRt55Vb";
  fixture.env.API_TOKEN = secret;
  await fillCache(fixture);
  const { call } = await connect(fixture, {
    ...legacyStdio,
    args: ["--direct", "read_media_file"],
  });

  writeFileSync(fixture.resolvePath("data.bin"), `\0T=${secret}\n`);
  const { content } = await call("read_media_file", { path: "data.bin" });
  assert.equal(atob(content[0].resource.blob), "\0T=[redacted by toolcrib]\n");
});

test("a direct result that would close a stdio connection is replaced by an error", async (t) => {
  const fixture = createFileServerFixture(t);
  await fillCache(fixture);
  const { call } = await connect(fixture, { ...legacyStdio, args: ["--direct", "read_text_file"] });

  // The server returns the text twice: as content and as structuredContent.
  writeFileSync(fixture.resolvePath("large.txt"), "a".repeat(6e6));
  await assert.rejects(call("read_text_file", { path: "large.txt" }), /has 120\d+ bytes.*exec/);
  writeFileSync(fixture.resolvePath("large.txt"), "a".repeat(5e6));
  assert.equal(getResultText(await call("read_text_file", { path: "large.txt" })).length, 5e6);
});
