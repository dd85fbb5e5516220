// The upstream servers' resources, prompts and completions, for cells and for the agent.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import {
  CONNECTION_MODES,
  connect,
  createFixture,
  createInitializeRequest,
  createLegacyRequest,
  createModernRequest,
  createReferenceServerEntry,
  createUpstreamEntry,
  fillCache,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
  sendHttpRequest,
  serveHttp,
  serveLines,
  TOKEN,
} from "./support.js";

const STDIO = { era: LEGACY, transport: "stdio" };

const createEntry = (LABEL, env) => createUpstreamEntry({ CONTENTS: "1", LABEL, ...env });
const createPair = (t, files) =>
  createFixture(t, { servers: { a: createEntry("a"), "b-2": createEntry("b") }, files });

/** Returns the value of `code` in a cell, or the message of its error. */
async function evaluateCode({ exec }, code) {
  const script = `text(JSON.stringify(await (async () => ${code})().catch((error) => error.message)))`;
  return JSON.parse((await exec(LONG_YIELD_PRAGMA + script)).content[1].text);
}

/** Starts a stdio server. `request` returns a response, and collects the `notifications` before it. */
async function openLines(fixture, era) {
  const server = serveLines(fixture);
  const notifications = [];
  const createRequest = era === MODERN ? createModernRequest : createLegacyRequest;
  async function exchangeMessage(message) {
    server.send(message);
    for (;;) {
      const received = await server.readNextMessage();
      if (received.id === message.id) return received;
      notifications.push(received);
    }
  }
  if (era === LEGACY) await exchangeMessage(createInitializeRequest());
  const request = (method, params) => exchangeMessage(createRequest(method, params));
  const exec = (code) =>
    request("tools/call", { name: "exec", arguments: { code: LONG_YIELD_PRAGMA + code } });
  async function waitForNotification(method) {
    while (!notifications.some((item) => item.method === method)) {
      notifications.push(await server.readNextMessage());
    }
    return notifications.find((item) => item.method === method);
  }
  return { ...server, request, exec, notifications, waitForNotification };
}

test("a cell lists resources and templates, and reads a tool's resource link", async (t) => {
  const agent = await connect(createPair(t), STDIO);

  const { resources } = await evaluateCode(agent, "tools.list_mcp_resources()");
  assert.deepEqual(
    resources.filter(({ uri }) => uri.endsWith("own")).map(({ server, uri }) => [server, uri]),
    [
      ["a", "a://own"],
      ["b-2", "b://own"],
    ],
  );
  const page = await evaluateCode(agent, 'tools.list_mcp_resources({ server: "a" })');
  assert.deepEqual([page.resources.length, page.nextCursor], [3, "3"]);
  const rest = await evaluateCode(agent, 'tools.list_mcp_resources({ server: "a", cursor: "3" })');
  assert.deepEqual(rest, { server: "a", resources: [resources[3]] });
  const { resourceTemplates } = await evaluateCode(agent, "tools.list_mcp_resource_templates({})");
  assert.deepEqual(resourceTemplates[1], {
    server: "b-2",
    uriTemplate: "test://template/{id}/data",
    name: "data",
  });

  const uri = "test://template/7/data";
  for (const server of ["b-2", "b_2", "mcp__b_2"]) {
    const link = "(await tools.mcp__b_2__get_link({})).content[0].uri";
    assert.deepEqual(
      await evaluateCode(agent, `tools.read_mcp_resource({ server: "${server}", uri: ${link} })`),
      { server: "b-2", uri, contents: [{ uri, text: "Data for ID: 7 from b" }] },
    );
  }
  const found = await agent.call("tool_search", { query: "read a resource link" });
  assert.match(getResultText(found), /read_mcp_resource\(args: \{ server: string/);

  for (const [call, pattern] of [
    ['read_mcp_resource({ server: "c", uri: "a://own" })', /needs `server`.*: a, b-2\./],
    ['read_mcp_resource({ uri: "a://own" })', /server is required/],
    ['read_mcp_resource({ server: "a", uri: "" })', /needs `uri` as a string/],
    ['read_mcp_resource("a://own")', /object/],
    ['read_mcp_resource({ server: "a", uri: "x://y" })', /"a".*Resource not found/],
    ['list_mcp_resources({ cursor: "3" })', /needs `server`/],
    ['list_mcp_resources({ sever: "a" })', /sever/],
  ]) {
    assert.match(await evaluateCode(agent, `tools.${call}`), pattern);
  }
});

test("without a server that offers them, there are no resources or prompts", async (t) => {
  const fixture = createFixture(t, { servers: { plain: createUpstreamEntry() } });
  fillCache(fixture);
  const { client, exec } = await connect(fixture, STDIO);
  assert.deepEqual(client.getServerCapabilities(), { tools: {} });
  assert.match(
    getResultText(await exec("await tools.list_mcp_resources()")),
    /No MCP server offers/,
  );
});

test("a rule that covers a server covers its resources and prompts", async (t) => {
  const fixture = createPair(t);
  const questions = [];
  function declineQuestion({ message }) {
    questions.push(message);
    return { action: "decline" };
  }
  const agent = await connect(fixture, { ...STDIO, onElicit: declineQuestion });
  const readResource = (server) =>
    evaluateCode(
      agent,
      `tools.read_mcp_resource({ server: "${server}", uri: "test://static-text" })`,
    );

  for (const rule of ["mcp__b-2", "mcp__b_2__*"]) {
    fixture.configure({ "toolcrib.toml": `[policy]\ndeny = ["${rule}"]` });
    assert.match(await readResource("b-2"), /denied by the user's policy/);
    assert.match(
      await evaluateCode(agent, 'tools.list_mcp_resources({ server: "b_2" })'),
      /denied/,
    );
    assert.equal((await readResource("a")).contents[0].text, "text from a");
    assert.doesNotMatch(
      JSON.stringify(await evaluateCode(agent, "tools.list_mcp_resources()")),
      /b-2/,
    );
    assert.equal((await agent.client.listResources()).resources.length, 4);
    assert.equal((await agent.client.listPrompts()).prompts.length, 5);
    await assert.rejects(agent.client.readResource({ uri: "toolcrib://b_2/b://own" }));
    await assert.rejects(agent.client.getPrompt({ name: "b_2.test_simple_prompt" }));
  }

  fixture.configure({ "toolcrib.toml": '[policy]\nask = ["mcp__b-2"]' });
  assert.equal((await readResource("a")).server, "a");
  assert.match(await readResource("b-2"), /denied by the user/);
  await assert.rejects(agent.client.readResource({ uri: "b://own" }), /denied by the user/);
  const ref = { type: "ref/prompt", name: "b_2.test_simple_prompt" };
  const { completion } = await agent.client.complete({ ref, argument: { name: "x", value: "y" } });
  assert.deepEqual(completion.values, []);
  assert.equal(questions.length, 2);
});

for (const mode of CONNECTION_MODES) {
  test(`the agent gets distinct names and reaches each server, in ${mode.name}`, async (t) => {
    const { client } = await connect(createPair(t), mode);

    const uris = (await client.listResources()).resources.map(({ uri }) => uri);
    assert.equal(new Set(uris).size, 8);
    for (const [uri, text] of [
      ["a://own", "only in a"],
      ["b://own", "only in b"],
      ["toolcrib://a/test://static-text", "text from a"],
      ["toolcrib://b_2/test://static-text", "text from b"],
    ]) {
      assert.ok(uris.includes(uri), uri);
      const [content] = (await client.readResource({ uri })).contents;
      assert.deepEqual([content.uri, content.text], [uri, text]);
    }
    await assert.rejects(client.readResource({ uri: "test://static-text" }), /Several MCP servers/);
    await assert.rejects(client.readResource({ uri: "other://x" }), /other:\/\/x|Unknown resource/);

    const { uriTemplate } = (await client.listResourceTemplates()).resourceTemplates[1];
    const expanded = await client.readResource({ uri: uriTemplate.replace("{id}", "5") });
    assert.equal(expanded.contents[0].text, "Data for ID: 5 from b");

    const name = "b_2.test_simple_prompt";
    assert.ok((await client.listPrompts()).prompts.some((prompt) => prompt.name === name));
    assert.equal((await client.getPrompt({ name })).messages[0].content.text, "simple from b");

    for (const [ref, expected] of [
      [{ type: "ref/prompt", name }, "x test_simple_prompt b"],
      [{ type: "ref/resource", uri: uriTemplate }, "x test://template/{id}/data b"],
    ]) {
      const { completion } = await client.complete({ ref, argument: { name: "id", value: "x" } });
      assert.deepEqual(completion.values, [expected]);
    }
  });
}

for (const era of [LEGACY, MODERN]) {
  test(`changes of lists and of a subscribed resource are announced in ${era}`, async (t) => {
    const server = await openLines(createPair(t), era);
    const uri = "toolcrib://a/test://watched-resource";
    await server.request("prompts/list");
    await server.request("resources/list");
    if (era === LEGACY) {
      assert.deepEqual((await server.request("resources/subscribe", { uri })).result, {});
    } else {
      const notifications = {
        promptsListChanged: true,
        resourcesListChanged: true,
        resourceSubscriptions: [uri],
      };
      server.send(createModernRequest("subscriptions/listen", { notifications }));
      const { params } = await server.waitForNotification(
        "notifications/subscriptions/acknowledged",
      );
      assert.deepEqual(params.notifications, notifications);
    }

    await server.exec(`
      await tools.mcp__b_2__touch_resource({ uri: "test://watched-resource" });
      await tools.mcp__a__touch_resource({ uri: "test://static-text" });
      await tools.mcp__a__touch_resource({ uri: "test://watched-resource" });
      await tools.mcp__a__test_trigger_prompt_change({});
      await tools.mcp__a__add_resource({ uri: "new://one" });`);
    await server.waitForNotification("notifications/prompts/list_changed");
    await server.waitForNotification("notifications/resources/list_changed");
    const updates = server.notifications.filter(({ method }) => method.endsWith("updated"));
    assert.deepEqual(
      updates.map(({ params }) => params.uri),
      [uri],
    );
    assert.match(JSON.stringify(await server.request("resources/list")), /new:\/\/one/);
    assert.match(JSON.stringify(await server.request("prompts/list")), /added_5/);
  });
}

test("a server of the earlier revisions reports the updates of a subscribed resource", async (t) => {
  const servers = { everything: createReferenceServerEntry("everything") };
  const fixture = createFixture(t, { servers });
  fillCache(fixture);
  const server = await openLines(fixture, LEGACY);
  const { uri } = (await server.request("resources/list")).result.resources[0];
  await server.request("resources/subscribe", { uri });
  await server.exec("await tools.mcp__everything__toggle_subscriber_updates({})");
  const { params } = await server.waitForNotification("notifications/resources/updated");
  assert.equal(params.uri, uri);
});

test("a running server that announces no changes is asked for its list each time", async (t) => {
  const servers = { a: createEntry("a", { SILENT: "1" }) };
  const agent = await connect(createFixture(t, { servers }), STDIO);
  await evaluateCode(agent, "tools.list_mcp_resources()");
  await evaluateCode(agent, 'tools.mcp__a__add_resource({ uri: "new://one" })');
  assert.equal((await agent.client.listResources()).resources.at(-1).uri, "new://one");
});

test("a resource list that never ends costs neither the tools nor the prompts", async (t) => {
  const fixture = createFixture(t, { servers: { a: createEntry("a", { HANG: "1" }) } });
  assert.match(fillCache(fixture).toString(), /mcp__a__get_link/);
  const agent = await connect(fixture, STDIO);
  assert.equal((await evaluateCode(agent, "tools.mcp__a__get_link({})")).content[0].name, "report");
  assert.equal((await agent.client.listPrompts()).prompts.length, 5);
});

test("Mcp-Name must match the URI of a resource, and is sent to a server", async (t) => {
  const { url } = await serveHttp(createFixture(t, { servers: { a: createEntry("a") } }));
  const send = (name) =>
    sendHttpRequest(url, createModernRequest("resources/read", { uri: "a://own" }), {
      headers: { "mcp-name": name },
    });
  assert.equal((await send("a://other")).error.code, -32020);
  assert.equal((await send("a://own")).result.contents[0].text, "only in a");

  const inner = { url, headers: { Authorization: `Bearer ${TOKEN}` }, protocol: MODERN };
  const { client } = await connect(createFixture(t, { servers: { inner } }), STDIO);
  assert.equal((await client.readResource({ uri: "a://own" })).contents[0].text, "only in a");
  const { messages } = await client.getPrompt({ name: "test_simple_prompt" });
  assert.equal(messages[0].content.text, "simple from a");
});

test("with 20 cached servers, lists and a search start none, in any directory", async (t) => {
  const labels = Array.from({ length: 20 }, (_, index) => `s${index}`);
  const fixture = createFixture(t);
  const LOG = fixture.resolvePath("log");
  fixture.setServers(Object.fromEntries(labels.map((name) => [name, createEntry(name, { LOG })])));
  fillCache(fixture);
  assert.equal(fixture.read("log"), "started\n".repeat(20));

  mkdirSync(fixture.resolvePath("elsewhere"));
  for (const cwd of [fixture.cwd, fixture.resolvePath("elsewhere")]) {
    const { client, call } = await connect({ ...fixture, cwd }, STDIO);
    assert.equal((await client.listTools()).tools.length, 3);
    assert.equal((await client.listPrompts()).prompts.length, 100);
    assert.equal((await client.listResources()).resources.length, 80);
    assert.equal((await client.listResourceTemplates()).resourceTemplates.length, 20);
    assert.match(getResultText(await call("tool_search", { query: "get_link" })), /__get_link/);
  }
  assert.equal(fixture.read("log"), "started\n".repeat(20));
});

test("a program named by a relative path is cached for each directory", async (t) => {
  const { command, args, env } = createEntry("unused");
  const fixture = createFixture(t, { servers: { local: { command, args: ["server.mjs"], env } } });
  for (const label of ["first", "second"]) {
    const cwd = fixture.resolvePath(label);
    const script = `process.env.LABEL = "${label}"; await import(${JSON.stringify(args[0])});`;
    mkdirSync(cwd);
    writeFileSync(`${cwd}/server.mjs`, script);
    const { client } = await connect({ ...fixture, cwd }, STDIO);
    assert.equal((await client.listResources()).resources.at(-1).uri, `${label}://own`);
  }
});
