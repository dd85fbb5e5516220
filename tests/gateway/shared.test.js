// Entries with "shared": true, used by several `toolcrib mcp` processes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  ElicitRequestSchema,
  ListRootsRequestSchema,
  ResourceUpdatedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import {
  connectTo,
  createFixture,
  createReferenceServerEntry,
  createUpstreamEntry,
  getResultText,
} from "../server/support.js";
import {
  binary,
  build,
  isRunning,
  readProcFile,
  retryOnFailure,
  waitUntil,
  writeFiles,
} from "../support/harness.js";
import { LEGACY, LONG_YIELD_PRAGMA, MODERN, startServer } from "./support.js";

const getParentPid = (pid) => Number(readProcFile(pid, "status").match(/^PPid:\s+(\d+)/m)[1]);
const getSocketDirectory = (fixture) => join(fixture.env.XDG_RUNTIME_DIR, "toolcrib/shared");

function createSharedFixture(t, entry) {
  const fixture = createFixture(t, { servers: { up: { ...entry, shared: true } } });
  fixture.env.XDG_RUNTIME_DIR = join(fixture.env.HOME, "longer-than-sun_path".repeat(6));
  return fixture;
}

async function startSharedServer(t, options) {
  const up = await startServer(t, options);
  return { up, fixture: createSharedFixture(t, up.entry) };
}

async function openSession(fixture, { command = binary, cwd = fixture.cwd, env, ...options } = {}) {
  const entry = {
    command,
    args: ["mcp", "--direct", "mcp__*"],
    cwd,
    env: { ...fixture.env, ...env },
  };
  const client = await connectTo(entry, LEGACY, options);
  fixture.addCleanup(() => client.close());
  const callTool = (name, input, requestOptions) =>
    client.callTool({ name, arguments: input }, undefined, requestOptions);
  async function callForText(tool, input = {}, requestOptions = {}) {
    const call = `tools.mcp__up__${tool}(${JSON.stringify(input)})`;
    const code = `${LONG_YIELD_PRAGMA}text((await ${call}).content[0]?.text ?? "")`;
    return getResultText(await callTool("exec", { code }, requestOptions)).replace(/^.*\n/, "");
  }
  async function getProcessInfo() {
    const code = `${LONG_YIELD_PRAGMA}text(JSON.stringify((await tools.mcp__up__get_process_info({})).structuredContent))`;
    return JSON.parse((await callTool("exec", { code })).content[1].text);
  }
  return { client, pid: client.transport.pid, callTool, callForText, getProcessInfo };
}

const openSessions = (fixture, ...options) =>
  Promise.all(options.map((each) => openSession(fixture, each)));
const getProcessInfos = (sessions) => Promise.all(sessions.map((each) => each.getProcessInfo()));
const countCalls = (up, name) => up.getEvents("call").filter((call) => call.name === name).length;

const readVersion = (program) =>
  execFileSync(program, ["--version"], { encoding: "utf8" }).trim().split(" ")[1];
const VERSION = readVersion(binary);
const OTHER_VERSION = VERSION.replace(/\d/, (digit) => (Number(digit) + 1) % 10);

/** Replaces the programs in `directory`, like a package manager, with ones compiled as `version`. */
function installBuild(directory, version) {
  mkdirSync(directory, { recursive: true });
  for (const name of readdirSync(build).filter((file) => /^toolcrib(-\w+)?$/.test(file))) {
    const content = readFileSync(join(build, name), "latin1").replaceAll(
      `${VERSION}\0`,
      `${version}\0`,
    );
    rmSync(join(directory, name), { force: true });
    writeFileSync(join(directory, name), content, { encoding: "latin1", mode: 0o755 });
  }
  assert.equal(readVersion(join(directory, "toolcrib")), version);
  return join(directory, "toolcrib");
}

test("concurrent sessions of different terminals start one server, which ends with the last", async (t) => {
  const { up, fixture } = await startSharedServer(t);
  const terminals = [1, 2, 3, 4].map((i) => ({
    env: { TMUX_PANE: `%${i}`, SHLVL: `${i}`, TERM: `term-${i}`, OLDPWD: `/${i}`, INHERITED: "x" },
  }));
  const sessions = await openSessions(fixture, ...terminals);
  const [{ pid, env }] = await getProcessInfos(sessions);
  assert.equal(up.getEvents("start").length, 1);
  assert.equal(up.getEvents("initialize").length, 1);
  assert.deepEqual([env.INHERITED, env.TMUX_PANE], ["x", undefined]);
  assert.equal(statSync(getSocketDirectory(fixture)).mode & 0o777, 0o700);

  const holderPid = getParentPid(pid);
  const starter = sessions.find((session) => session.pid === getParentPid(holderPid));
  await starter.client.close();
  const others = sessions.filter((session) => session !== starter);
  for (const info of await getProcessInfos(others)) assert.equal(info.pid, pid);
  await Promise.all(others.map(({ client }) => client.close()));
  await waitUntil(() => !isRunning(pid) && !isRunning(holderPid));
  assert.deepEqual(readdirSync(getSocketDirectory(fixture)), []);
});

test("sessions with other credentials or another project do not share", async (t) => {
  const { up, fixture } = await startSharedServer(t);
  const project = fixture.resolvePath("other");
  mkdirSync(project);
  const sessions = await openSessions(
    fixture,
    { env: { ACCOUNT: "first" } },
    { env: { ACCOUNT: "second" } },
    { env: { ACCOUNT: "first" }, cwd: project },
  );
  const infos = await getProcessInfos(sessions);
  assert.equal(up.getEvents("start").length, 3);
  assert.deepEqual([infos[0].env.ACCOUNT, infos[1].env.ACCOUNT], ["first", "second"]);
  assert.equal(infos[2].cwd, realpathSync(project));
});

test("two versions run side by side, also after an upgrade in place", async (t) => {
  const { up, fixture } = await startSharedServer(t);
  const getServerPid = async (session) =>
    (await session.callTool("get_process_info", {})).structuredContent.pid;
  const getHolderVersion = (pid) => readProcFile(getParentPid(pid), "cmdline").split("\0")[1];
  const command = installBuild(fixture.resolvePath("build"), VERSION);
  const oldSession = await openSession(fixture, { command });
  const oldPid = (await oldSession.getProcessInfo()).pid;

  installBuild(fixture.resolvePath("build"), OTHER_VERSION);
  const newSession = await openSession(fixture, { command });
  const newPid = (await newSession.getProcessInfo()).pid;
  assert.deepEqual([oldPid, newPid].map(getHolderVersion), [VERSION, OTHER_VERSION]);
  assert.equal(await getServerPid(oldSession), oldPid);

  // The old session can now only start a holder of the new version.
  const interrupted = oldSession.callTool("hang", {});
  await waitUntil(() => countCalls(up, "hang") === 1);
  process.kill(getParentPid(oldPid), "SIGKILL");
  await interrupted;
  assert.match(
    getResultText(await oldSession.callTool("echo", {})),
    /upgraded, restart the agent.*did not run/,
  );
  assert.equal(await getServerPid(newSession), newPid);
});

test("env and envFile pass a variable that a shared server does not inherit", async (t) => {
  const entry = { env: { TERM: "$TERM" }, envFile: ".env" };
  const { fixture } = await startSharedServer(t, { entry });
  writeFiles(fixture.cwd, { ".env": "COLUMNS=72\n" });
  const session = await openSession(fixture, { env: { TERM: "vt100", COLUMNS: "80", LINES: "9" } });
  const { env } = await session.getProcessInfo();
  assert.deepEqual([env.TERM, env.COLUMNS, env.LINES], ["vt100", "72", undefined]);
});

test("an absolute cwd shares across projects and files, and each session keeps its policy", async (t) => {
  const { up, fixture } = await startSharedServer(t, { entry: { cwd: "/" } });
  const agentDir = fixture.resolvePath("strict");
  writeFiles(agentDir, {
    "mcp.json": { mcpServers: { up: { ...up.entry, shared: true } } },
    "toolcrib.toml": '[policy]\ndeny = ["mcp__up__echo"]\n',
  });
  const sessions = await openSessions(
    fixture,
    {},
    { cwd: agentDir, env: { PI_CODING_AGENT_DIR: agentDir } },
  );
  await getProcessInfos(sessions);
  assert.equal(up.getEvents("start").length, 1);
  assert.equal(await sessions[0].callForText("echo"), "echoed");
  assert.doesNotMatch(await sessions[1].callForText("echo"), /echoed/);
  assert.equal(countCalls(up, "echo"), 1);
});

for (const era of [LEGACY, MODERN]) {
  test(`progress, cancellation, errors and forms of a ${era} server reach their session`, async (t) => {
    const { up, fixture } = await startSharedServer(t, { era });
    const formCounts = { first: 0, second: 0 };
    const answerAs = (name) => ({
      onElicit: () => ++formCounts[name] && { action: "accept", content: { name } },
    });
    const [first, second] = await openSessions(fixture, answerAs("first"), answerAs("second"));
    assert.equal(await first.callForText("request_input"), "first");
    assert.equal(await second.callForText("request_input"), "second");
    assert.match(await first.callForText("fail_with_credentials"), /error -32000: bad credentials/);

    const reportProgress = async (session, ms) => {
      const values = [];
      const onprogress = ({ progress }) => values.push(progress);
      await session.callTool("report_progress", { ms }, { onprogress });
      return values;
    };
    // The SDK drops the notifications that it reads together with the response.
    await waitUntil(async () => {
      const [short, long] = await Promise.all([
        reportProgress(first, 100),
        reportProgress(second, 500),
      ]);
      assert.ok(Math.max(...short) <= 50, `${short}`);
      return Math.max(...long) > 50;
    });

    // A legacy server does not identify a form's call, which may be the running or cancelled one.
    const expectedAnswer = era === LEGACY ? "cancel" : "second";
    const controller = new AbortController();
    const hanging = first.callTool("hang", {}, { signal: controller.signal });
    await waitUntil(() => countCalls(up, "hang") === 1);
    assert.equal(await second.callForText("request_input"), expectedAnswer);
    controller.abort();
    await assert.rejects(hanging);
    await waitUntil(() => up.getEvents("notifications/cancelled").length === 1);
    assert.equal(await second.callForText("request_input"), expectedAnswer);
    assert.equal(await first.callForText("request_input"), "first");
    assert.deepEqual(formCounts, { first: 2, second: era === LEGACY ? 1 : 3 });
  });
}

for (const victim of ["session", "server", "holder"]) {
  test(`killing the ${victim} costs only running calls, and leaves no process`, async (t) => {
    const { up, fixture } = await startSharedServer(t, { ignoresShutdown: true });
    const caller = await openSession(fixture);
    const { pid } = await caller.getProcessInfo();
    const bystander = await openSession(fixture);
    await bystander.getProcessInfo();
    const pids = { session: caller.pid, server: pid, holder: getParentPid(pid) };
    const failure = caller.callForText("hang").catch((error) => error.message);
    await waitUntil(() => countCalls(up, "hang") === 1);

    process.kill(pids[victim], "SIGKILL");
    if (victim === "session") {
      await waitUntil(() => up.getEvents("notifications/cancelled").length === 1);
    } else {
      assert.match(await failure, /(killed by signal 9|holder process exited).*may have run/s);
      await waitUntil(() => !isRunning(pid));
    }
    const infos = await getProcessInfos(victim === "session" ? [bystander] : [caller, bystander]);
    assert.equal(up.getEvents("start").length, victim === "session" ? 1 : 2);
    assert.equal(countCalls(up, "hang"), 1);

    const allPids = [pid, pids.holder, infos[0].pid, getParentPid(infos[0].pid)];
    await Promise.all([caller, bystander].map(({ client }) => client.close()));
    await waitUntil(() => !allPids.some(isRunning));
  });
}

test("a resource update reaches the subscribed sessions, after another has left", async (t) => {
  const fixture = createSharedFixture(t, createUpstreamEntry({ CONTENTS: "1" }));
  const uri = "test://watched-resource";
  const updates = [[], [], []];
  const recordUpdates = (list) => ({
    prepare: (client) =>
      client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => {
        list.push(params.uri);
      }),
  });
  const [leaver, subscriber, other] = await openSessions(fixture, ...updates.map(recordUpdates));
  for (const session of [leaver, subscriber]) {
    await session.callForText("get_link");
    await session.client.listResources();
    await session.client.subscribeResource({ uri });
    await session.callForText("get_link");
  }
  await leaver.client.close();
  await other.callForText("touch_resource", { uri });
  await waitUntil(() => updates[1].length > 0);
  assert.deepEqual(updates, [[], [uri], []]);
});

test("a shared server gets its working directory as its root, not an agent's", async (t) => {
  const fixture = createSharedFixture(t, createReferenceServerEntry("filesystem"));
  const roots = [{ uri: pathToFileURL(fixture.env.HOME).href }];
  const session = await openSession(fixture, {
    capabilities: { roots: {} },
    prepare: (client) => client.setRequestHandler(ListRootsRequestSchema, () => ({ roots })),
  });
  const directories = (await session.callForText("list_allowed_directories")).split("\n").slice(1);
  assert.deepEqual(directories, [realpathSync(fixture.cwd)]);
});

test("a missing program, a timeout and an accessible socket directory are reported", async (t) => {
  const fixture = createSharedFixture(t, { command: "no-such-program" });
  const session = await openSession(fixture);
  assert.match(await session.callForText("echo"), /could not be started: no-such-program/);

  const up = await startServer(t, { entry: { shared: true, timeout: 3 } });
  fixture.setServers({ up: up.entry });
  assert.match(await session.callForText("hang"), /no response within 3 s/);

  chmodSync(getSocketDirectory(fixture), 0o755);
  const refused = await openSession(fixture);
  assert.match(await refused.callForText("echo"), /must belong to this user, with mode 0700/);
});

test("a form is still answered after another call of its session has ended", async (t) => {
  const { up, fixture } = await startSharedServer(t);
  const otherCall = Promise.withResolvers();
  const onElicit = () =>
    otherCall.promise.then(() => ({ action: "accept", content: { name: "me" } }));
  const session = await openSession(fixture, { onElicit });
  const { pid } = await session.getProcessInfo();

  // The server reads both calls before it sends the form, which is then attributed to the newer.
  process.kill(pid, "SIGSTOP");
  const answer = session.callTool("request_input", {});
  const newerCall = session.callTool("report_progress", { ms: 300 });
  await session.client.ping();
  process.kill(pid, "SIGCONT");
  otherCall.resolve(await newerCall);
  assert.equal(getResultText(await answer), "me");
  assert.equal(up.getEvents("answered").length, 1);
});

/** Opens a session whose client answers no form. `formSignals` has each form's AbortSignal. */
async function openUnresponsiveSession(fixture) {
  const formSignals = [];
  const session = await openSession(fixture, {
    capabilities: { elicitation: { form: {} } },
    prepare: (client) =>
      client.setRequestHandler(ElicitRequestSchema, (_, { signal }) => {
        formSignals.push(signal);
        return new Promise(() => {});
      }),
  });
  await session.getProcessInfo();
  const startCall = (name, options) => session.callTool(name, {}, options).catch(() => {});
  return { ...session, formSignals, startCall };
}

for (const era of [LEGACY, MODERN]) {
  test(`the form of a ${era} server closes with its cancelled call, while a later call runs`, async (t) => {
    const { up, fixture } = await startSharedServer(t, { era });
    const session = await openUnresponsiveSession(fixture);
    const controller = new AbortController();
    session.startCall("request_input", { signal: controller.signal });
    await waitUntil(() => session.formSignals.length === 1);
    session.startCall("hang");
    await waitUntil(() => countCalls(up, "hang") === 1);

    controller.abort();
    await waitUntil(() => session.formSignals[0].aborted);
    assert.equal(await session.callForText("echo"), "echoed");
    assert.equal(session.formSignals.length, 1);
    assert.equal(up.getEvents("answered").length, era === LEGACY ? 1 : 0);
  });
}

test("a form that the server cancels closes, while its call runs", async (t) => {
  const { fixture } = await startSharedServer(t);
  const session = await openUnresponsiveSession(fixture);
  session.startCall("request_input");
  await waitUntil(() => session.formSignals.length === 1);
  await session.callTool("withdraw_forms", {});
  await waitUntil(() => session.formSignals[0].aborted);
});

test("a server that exceeds the startup timeout continues to start", async (t) => {
  const fixture = createSharedFixture(t, {});
  const entry = { shared: true, startup_timeout_sec: 2 };
  const up = await startServer(t, { startFile: fixture.resolvePath("start"), entry });
  fixture.setServers({ up: up.entry });
  const session = await openSession(fixture);
  assert.match(await session.callForText("echo"), /no response within 2 s. It is still starting/);

  writeFiles(fixture.cwd, { start: "" });
  await waitUntil(async () => (await session.callForText("echo")) === "echoed");
  assert.equal(up.getEvents("start").length, 1);
});

test("a task outlasts the timeout of a call", async (t) => {
  // The task takes four seconds.
  const entry = {
    ...createReferenceServerEntry("everything"),
    timeout: 3,
    startup_timeout_sec: 60,
  };
  const session = await openSession(createSharedFixture(t, entry));
  await retryOnFailure(async () => {
    const report = await session.callForText("simulate_research_query", { topic: "owls" });
    assert.match(report, /Research Report: owls/);
  });
});
