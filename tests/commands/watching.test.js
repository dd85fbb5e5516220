// A large definition directory is watched with inotify, and the next cell still sees every change.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { linkSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import {
  connectTo,
  createFixture,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
} from "../server/support.js";
import {
  binary,
  listDescriptors,
  readProcFile,
  waitUntil,
  writeFiles,
} from "../support/harness.js";
import { defineEchoTool } from "./support.js";

const FILE_COUNT = 130;
const createDefinitions = (word) =>
  Object.fromEntries(
    Array.from({ length: FILE_COUNT }, (_, i) => [`t${i}.toml`, defineEchoTool(word)]),
  );

/** Starts a session through `wrapper`, a command prefix, with `tools` linked to `first`. */
async function openSession(t, { wrapper = [], args = ["--tools", "tools"] } = {}) {
  const fixture = createFixture(t);
  writeFiles(fixture.resolvePath("first"), createDefinitions("initial"));
  symlinkSync("first", fixture.resolvePath("tools"));
  const [command, ...commandArgs] = [...wrapper, binary, "mcp", ...args];
  const client = await connectTo(
    { command, args: commandArgs, cwd: fixture.cwd, env: fixture.env },
    LEGACY,
  );
  fixture.addCleanup(() => client.close());

  const { pid } = client.transport;
  const runCode = async (code) =>
    getResultText(
      await client.callTool({ name: "exec", arguments: { code: LONG_YIELD_PRAGMA + code } }),
    );
  const callTool = async (name) =>
    (await runCode(`text(await tools.${name}())`)).replace(/^Script completed\n/, "");
  const countWatches = () =>
    listDescriptors(pid).flatMap(
      (fd) => readProcFile(pid, `fdinfo/${fd}`).match(/^inotify /gm) ?? [],
    ).length;
  const waitUntilWatched = () =>
    waitUntil(async () => (await runCode("text(1)")) && countWatches() > 0);
  const writeDefinition = (path, word) =>
    writeFileSync(fixture.resolvePath(path), defineEchoTool(word));
  return { ...fixture, pid, callTool, countWatches, waitUntilWatched, writeDefinition };
}

test("each kind of change to a watched directory reaches the next cell", async (t) => {
  const { resolvePath, callTool, waitUntilWatched, writeDefinition } = await openSession(t);
  const replaceLink = (target, path) => {
    symlinkSync(target, resolvePath("link"));
    renameSync(resolvePath("link"), resolvePath(path));
  };
  const changes = {
    edited: (word) => writeDefinition("tools/t0.toml", word),
    "edited through a new hard link": (word) => {
      linkSync(resolvePath("tools/t0.toml"), resolvePath("hard"));
      writeDefinition("hard", word);
    },
    "replaced by a rename": (word) => {
      writeDefinition("new", word);
      renameSync(resolvePath("new"), resolvePath("tools/t0.toml"));
    },
    "replaced by a symlink": (word) => {
      writeDefinition("target", word);
      replaceLink("target", "indirect");
      replaceLink("../indirect", "tools/t0.toml");
    },
    "edited at the symlink's target": (word) => writeDefinition("target", word),
    "retargeted outside the directory": (word) => {
      writeDefinition("other", word);
      replaceLink("other", "indirect");
    },
    "in another directory": (word) => {
      writeFiles(resolvePath("second"), createDefinitions(word));
      replaceLink("second", "tools");
    },
    "in a recreated directory": async (word) => {
      rmSync(resolvePath("second"), { recursive: true });
      assert.match(await callTool("t0"), /^Script failed/);
      writeFiles(resolvePath("second"), createDefinitions(word));
    },
  };
  for (const [word, applyChange] of Object.entries(changes)) {
    await waitUntilWatched();
    await applyChange(word);
    assert.equal(await callTool("t0"), word);
  }

  await waitUntilWatched();
  writeDefinition("tools/added.toml", "added");
  assert.equal(await callTool("added"), "added");
});

test("a watched project follows the `ask` of a global definition, and its trust", async (t) => {
  const session = await openSession(t, { args: ["--project-tools"] });
  const runCommand = (...args) =>
    execFileSync(binary, args, { cwd: session.cwd, env: session.env });
  writeFiles(session.resolvePath(".pi/dynamic-tools"), createDefinitions("project"));
  runCommand("trust");
  await session.waitUntilWatched();
  session.configure({ "dynamic-tools/t0.toml": `${defineEchoTool("global")}ask = true` });
  assert.match(await session.callTool("t0"), /^Script failed.*approv/s);

  await session.waitUntilWatched();
  runCommand("trust", "--revoke");
  assert.match(await session.callTool("t1"), /not trusted/);
  runCommand("trust");
  assert.equal(await session.callTool("t1"), "project");
});

// In its own namespaces, a session has its own mounts and its own limit of watches.
const UNSHARE = ["unshare", "--map-root-user", "--mount"];
const skip =
  spawnSync(UNSHARE[0], [...UNSHARE.slice(1), "true"]).status !== 0 && "no user namespaces";
const runInNamespaces = ({ pid }, ...command) =>
  execFileSync("nsenter", [
    "--preserve-credentials",
    "--user",
    "--mount",
    "--target",
    `${pid}`,
    ...command,
  ]);

test("a file that is mounted over a watched definition replaces it", { skip }, async (t) => {
  const session = await openSession(t, { wrapper: UNSHARE });
  session.writeDefinition("mounted", "mounted");
  await session.waitUntilWatched();
  runInNamespaces(
    session,
    "mount",
    "--bind",
    ...["mounted", "first/t0.toml"].map(session.resolvePath),
  );
  assert.equal(await session.callTool("t0"), "mounted");
});

test("when the watches are exhausted, all are released and edits are seen", { skip }, async (t) => {
  const session = await openSession(t, { wrapper: UNSHARE });
  runInNamespaces(
    session,
    "sh",
    "-c",
    `echo ${FILE_COUNT / 2} >/proc/sys/user/max_inotify_watches`,
  );
  for (let i = 0; i < 20; i++) {
    await session.callTool("t0");
    assert.equal(session.countWatches(), 0);
  }
  session.writeDefinition("tools/t0.toml", "edited");
  assert.equal(await session.callTool("t0"), "edited");
});

test("a file system that is not known to be local is not watched", { skip }, async (t) => {
  const session = await openSession(t, { wrapper: UNSHARE });
  const directory = session.resolvePath("first");
  runInNamespaces(session, "mount", "--types", "ramfs", "ramfs", directory);
  writeFiles(`/proc/${session.pid}/root${directory}`, createDefinitions("remote"));
  for (let i = 0; i < 20; i++) assert.equal(await session.callTool("t0"), "remote");
  assert.equal(session.countWatches(), 0);
});
