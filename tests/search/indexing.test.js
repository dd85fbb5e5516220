// Search while embeddings are pending. An embedding becomes visible in the next main loop iteration,
// so the first search after a change lacks it unless that search waits.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { createRootDirectory, createSearchStep, done, runPi } from "../pi/support.js";
import { createFixture, createModernCall, getResultText, serveLines } from "../server/support.js";
import {
  binary,
  createWorkspace,
  defineShellTool,
  getContentText,
  getOutputText,
  runCli,
  waitUntil,
} from "../support/harness.js";
import { piTools } from "./catalogs.js";
import { createCatalog, getNames, modelDir, openHost } from "./support.js";

const PENDING_NOTICE = /still being indexed, so searching again may find more\./;
const directoryTool = { name: "create_directory", description: "Creates a directory" };
const flightTool = { name: "fly", description: "Reserves airline tickets" };
const tools = [...piTools, directoryTool];
const definition = {
  "dynamic-tools/create_directory.toml": defineShellTool(
    "true",
    `description = "${directoryTool.description}"`,
  ),
};

async function searchInCell(crib, query) {
  const reply = await crib.exec("return searchTools(inputs.query)", { inputs: { query } });
  return {
    names: getNames(JSON.parse(getOutputText(reply))),
    isPending: PENDING_NOTICE.test(getContentText(reply)),
  };
}

/** Opens a new host whose cache has embeddings for `tools`. */
async function openIndexedHost(t) {
  const fixture = createCatalog(t, tools);
  await fixture.rankQueries(["anything"]);
  return openHost(t, fixture.env);
}

test("a cell's search does not wait for embeddings, and reports that matches may be missing", async (t) => {
  const crib = await openHost(t, createCatalog(t, []).env);
  await crib.setToolList([directoryTool]);
  assert.deepEqual(await searchInCell(crib, "mkdir"), { names: [], isPending: true });
  await waitUntil(async () =>
    (await searchInCell(crib, "mkdir")).names.includes(directoryTool.name),
  );
  assert.deepEqual(await searchInCell(crib, "plane trip"), { names: [], isPending: false });

  await crib.setToolList([directoryTool, flightTool]);
  assert.deepEqual(await searchInCell(crib, "plane trip"), { names: [], isPending: true });
  await waitUntil(async () =>
    (await searchInCell(crib, "plane trip")).names.includes(flightTool.name),
  );
});

test("the first search uses cached embeddings, however many others are pending", async (t) => {
  const crib = await openIndexedHost(t);
  const fillerTools = Array.from({ length: 2000 }, (_, i) => ({
    name: `t${i}`,
    description: `Job ${i}`,
  }));
  await crib.setToolList([...tools, ...fillerTools]);
  assert.equal((await searchInCell(crib, "mkdir")).names[0], directoryTool.name);
});

test("a tool with a pending embedding is ranked by its lexical score", async (t) => {
  const crib = await openIndexedHost(t);
  const rankWithTool = async (newTool, query) => {
    await crib.setToolList([...tools, newTool]);
    return (await searchInCell(crib, query)).names;
  };
  await crib.setToolList(tools);
  await searchInCell(crib, "load the model");

  const removalTool = { name: "remove_directory", description: "Deletes a directory" };
  assert.equal((await rankWithTool(removalTool, "delete a directory"))[0], removalTool.name);

  const phoneTool = { name: "phone", description: "Calls a person. Looks in the directory first." };
  const found = await rankWithTool(phoneTool, "new directory");
  assert.equal(found[0], directoryTool.name);
  assert.ok(found.includes(phoneTool.name), `${found}`);
});

test("a tool with a pending embedding outranks similar tools with a lower lexical score", async (t) => {
  const similarTools = ["open", "close", "label", "assign"].map((verb) => ({
    name: `${verb}_issue`,
    description: `Lets you ${verb} an issue in the project's bug tracker.`,
  }));
  const fixture = createCatalog(t, similarTools);
  await fixture.rankQueries(["anything"]);
  const crib = await openHost(t, fixture.env);
  const newTool = { name: "stick", description: "Pins an issue in the project's bug tracker." };
  await crib.setToolList([...similarTools, newTool]);
  assert.equal((await searchInCell(crib, "pin issue in bug tracker")).names[0], newTool.name);
});

test("a program's search and a shell's cell wait for a few new tools", async (t) => {
  const crib = await openHost(t, createCatalog(t, []).env);
  await crib.setToolList([directoryTool]);
  assert.deepEqual(getNames(await crib.search("mkdir")), [directoryTool.name]);

  const workspace = {
    ...createWorkspace(t, { agentFiles: definition }),
    env: createCatalog(t, []).env,
  };
  const { stdout } = await runCli(["exec", "-e", 'return searchTools("mkdir")'], workspace);
  assert.deepEqual(getNames(JSON.parse(stdout)), [directoryTool.name]);
});

test("the host serves other requests while a search waits, and can exit meanwhile", async (t) => {
  const crib = await openHost(t, createCatalog(t, []).env);
  const newTools = Array.from({ length: 60 }, (_, i) => ({
    ...directoryTool,
    name: `directoryTool${i}`,
  }));
  await crib.setToolList(newTools);
  const searching = crib.search("mkdir").catch(() => {});
  const first = [
    searching.then(() => "search"),
    crib.setToolList([directoryTool]).then(() => "setTools"),
  ];
  assert.equal(await Promise.race(first), "setTools");
  await crib.close();
});

async function searchOverMcp(workspace) {
  const { result } = await serveLines(workspace).sendRequest(
    createModernCall("tool_search", { query: "mkdir" }),
  );
  return getResultText(result);
}

test("tool_search over MCP does not wait either", async (t) => {
  const workspace = createFixture(t, { files: definition });
  workspace.env.TOOLCRIB_MODEL_DIR = modelDir;
  const text = await searchOverMcp(workspace);
  assert.match(text, /^No tools match/);
  assert.match(text, PENDING_NOTICE);
});

test("model pull indexes the known tools, and starts no server for that", async (t) => {
  const workspace = createFixture(t, { files: definition });
  workspace.env.TOOLCRIB_MODEL_DIR = modelDir;
  workspace.setServers({ unknown: { command: "touch", args: ["started"] } });
  execFileSync(binary, ["model", "pull"], { cwd: workspace.cwd, env: workspace.env });
  assert.ok(!existsSync(workspace.resolvePath("started")));
  assert.match(await searchOverMcp(workspace), /^Call these from exec:\n\ncreate_directory\n/);
});

test("in Pi, the first search is semantic if the embeddings are cached, and otherwise reports them as pending", async (t) => {
  const env = { TOOLCRIB_MODEL_DIR: modelDir, XDG_CACHE_HOME: createRootDirectory(t) };
  const searchInPi = async () => {
    const { results } = await runPi({
      agentFiles: definition,
      env,
      steps: [createSearchStep("mkdir"), done],
    });
    return results[0].text;
  };
  assert.match(await searchInPi(), PENDING_NOTICE);
  await runCli(["model", "pull"], { ...createWorkspace(t, { agentFiles: definition }), env });
  assert.match(await searchInPi(), /Call them in exec:\n\ncreate_directory\n/);
});
