// A reader, a lock holder or a helper process that stalls or exits does not stop the event loop.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  binary,
  build,
  defineShellTool,
  isRunning,
  listChildren,
  readProcFile,
  waitUntil,
} from "../support/harness.js";
import {
  createFixture,
  createModernCall,
  getResultText,
  LONG_YIELD_PRAGMA,
  sendHttpRequest,
  serveHttp,
  serveLines,
  ZERO_YIELD_PRAGMA,
} from "./support.js";

const TOUCH = { "dynamic-tools/touch.toml": defineShellTool('echo done >"$1"') };
const createExecRequest = (code, extraParams) =>
  createModernCall("exec", { code: `${LONG_YIELD_PRAGMA}${code}` }, extraParams);
const WITH_PROGRESS = { _meta: { progressToken: 1 } };

/** A real pipe, which holds 64 KiB. Nothing is read from it before `openReader()`. */
function createFifo(fixture) {
  const path = fixture.resolvePath("fifo");
  execFileSync("mkfifo", [path]);
  const openRead = () => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  return { path, openRead, openReader: (fd = openRead()) => new Socket({ fd, writable: false }) };
}

/** Starts toolcrib with the descriptors in `stalledFds` going into one unread pipe. */
function spawnStalled(fixture, args, stalledFds) {
  const fifo = createFifo(fixture);
  const readFd = fifo.openRead();
  const writeFd = openSync(fifo.path, "w");
  const stdio = [0, 1, 2].map((fd) => (stalledFds.includes(fd) ? writeFd : "pipe"));
  const child = spawn(binary, args, { cwd: fixture.cwd, env: fixture.env, stdio });
  closeSync(writeFd);
  fixture.addCleanup(() => child.kill("SIGKILL"));
  return { child, readAll: () => text(fifo.openReader(readFd)) };
}

for (const stalledFds of [[2], [1, 2]]) {
  test(`the CPU limit applies while notify() fills descriptors ${stalledFds}`, async (t) => {
    const files = { "toolcrib.toml": "[limits]\ncell_cpu_seconds = 1" };
    const fixture = createFixture(t, { files });
    const code = `tools.hold("pid"); await tools.hold("start");
      for (let i = 0; i < 200; i++) { text("t" + i); notify("n".repeat(1000)); }
      for (;;);`;
    const { readAll } = spawnStalled(fixture, ["exec", "-e", code], stalledFds);
    const pid = Number(await waitUntil(() => fixture.read("pid")));
    writeFileSync(fixture.resolvePath("start.go"), "");
    await waitUntil(() => !isRunning(pid));
    const output = await readAll();
    assert.equal(output.match(/^n{1000}$/gm).length, 200);
    assert.match(output, /cell_cpu_seconds/);
    if (stalledFds.includes(1)) assert.match(output, /^(t\d+\nn+\n){200}/);
  });
}

test("the server responds while its warnings are not read", async (t) => {
  const names = Array.from({ length: 1000 }, (_, index) => `${"s".repeat(40)}${index}`);
  const fixture = createFixture(t, {
    servers: Object.fromEntries(names.map((name) => [name, {}])),
  });
  const { child } = spawnStalled(fixture, ["mcp"], [2]);
  child.stdin.write(`${JSON.stringify(createExecRequest("text(1)"))}\n`);
  const [line] = await once(createInterface(child.stdout), "line");
  assert.match(getResultText(JSON.parse(line).result), /^Script completed/);
  child.stdin.end();
  assert.deepEqual(await once(child, "exit"), [0, null]);
});

test("an unread trace blocks no cell, and is written completely", async (t) => {
  const fixture = createFixture(t);
  const fifo = createFifo(fixture);
  const { sendRequest } = serveLines(fixture, [], {
    TOOLCRIB_LOG: fifo.path,
    TOOLCRIB_LOG_DATA: "1",
  });
  for (let i = 0; i < 3; i++) {
    const { result } = await sendRequest(createExecRequest('text("x".repeat(100000))'));
    assert.match(getResultText(result), /^Script completed/);
  }
  const reader = fifo.openReader();
  t.after(() => reader.destroy());
  const lengths = [];
  for await (const line of createInterface(reader)) {
    const { event, output } = JSON.parse(line);
    if (event === "cell_end" && lengths.push(output.length) === 3) break;
  }
  assert.deepEqual(lengths, [100000, 100000, 100000]);
});

test("a trace that cannot be written is reported", async (t) => {
  const { sendRequest, log } = serveLines(createFixture(t), [], { TOOLCRIB_LOG: "/dev/full" });
  await sendRequest(createExecRequest("text(1)"));
  assert.match(await waitUntil(log), /^toolcrib: TOOLCRIB_LOG: could not write: No space[^\n]*\n$/);
});

test("stdio reads no request and sends no progress while 16 MB of replies are unread", async (t) => {
  const fixture = createFixture(t, { files: TOUCH });
  const { child, readAll } = spawnStalled(fixture, ["mcp"], [1]);
  const sendMessage = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);

  sendMessage(
    createExecRequest(
      'await tools.hold("pid"); notify("late"); await tools.touch("notified")',
      WITH_PROGRESS,
    ),
  );
  await waitUntil(() => fixture.read("pid"));

  const getBytesRead = () => Number(readProcFile(child.pid, "io").match(/^rchar: (\d+)/m)[1]);
  const initialBytesRead = getBytesRead();

  // A reply repeats the id of its request.
  for (let i = 0; i < 20; i++)
    sendMessage({ ...createModernCall("unknown", {}), id: `${i}`.padEnd(1 << 20) });
  sendMessage(createExecRequest('await tools.touch("served")'));
  // The pipe holds a part of the first reply, so it is the 17th that exceeds the limit.
  await waitUntil(() => getBytesRead() - initialBytesRead > 17 << 20);
  await sleep(1000);
  writeFileSync(fixture.resolvePath("pid.go"), "");
  await waitUntil(() => fixture.read("notified"));
  assert.equal(fixture.read("served"), undefined);

  const output = readAll();
  await waitUntil(() => fixture.read("served"));
  child.stdin.end();
  assert.equal((await output).trim().split("\n").length, 22);
  assert.doesNotMatch(await output, /notifications\/progress/);
});

test("an HTTP stream that is being read gets progress past its backlog limit of 1 MB", async (t) => {
  const { url } = await serveHttp(createFixture(t));

  // Each is 12 KB of JSON.
  const code = `for (let i = 0; i < 150; i++) {
    notify("\\x01".repeat(2000));
    await new Promise((resolve) => setTimeout(resolve, 15));
  }`;
  const { body } = await sendHttpRequest(url, createExecRequest(code, WITH_PROGRESS));
  assert.ok(body.match(/notifications\/progress/g).length > 100);
});

test("a reaper that is killed is replaced, and stops the commands that were running", async (t) => {
  const fixture = createFixture(t);
  const child = spawn(binary, ["mcp"], { cwd: fixture.cwd, env: fixture.env });
  fixture.addCleanup(() => child.kill("SIGKILL"));
  const findReaper = () =>
    listChildren(child.pid).find((pid) => readProcFile(pid, "cmdline").includes("toolcrib-reaper"));
  const request = createModernCall("exec", { code: `${ZERO_YIELD_PRAGMA}await tools.hold("pid")` });
  child.stdin.write(`${JSON.stringify(request)}\n`);
  const commandPid = Number(await waitUntil(() => fixture.read("pid")));

  const firstReaper = await waitUntil(findReaper);
  process.kill(Number(firstReaper), "SIGKILL");
  await waitUntil(() => !listChildren(child.pid).includes(firstReaper) && findReaper());

  // The reply shows that the loop has finished registering the groups.
  child.stdin.write(`${JSON.stringify(createExecRequest('text("registered")'))}\n`);
  for await (const line of createInterface(child.stdout)) if (line.includes("registered")) break;
  assert.ok(isRunning(commandPid));
  child.kill("SIGKILL");
  await waitUntil(() => !isRunning(commandPid));
});

// After an upgrade in place, a running host of an earlier version starts the new program.
test("the reaper signals nothing for messages of another version", async (t) => {
  const bystander = spawn("sleep", ["600"], { detached: true });
  t.after(() => bystander.kill("SIGKILL"));
  const input = new Int32Array([bystander.pid, -bystander.pid]);
  const { status } = spawnSync(join(build, "toolcrib-reaper"), { input });
  assert.ok(isRunning(bystander.pid));
  assert.equal(status, 1);
});
