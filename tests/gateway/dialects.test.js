// Entries that were copied from other MCP clients.
import assert from "node:assert/strict";
import { realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, createFixture, getResultText } from "../server/support.js";
import { waitUntil, writeFiles } from "../support/harness.js";
import { createToolList, LEGACY, LONG_YIELD_PRAGMA, openShell, startServer } from "./support.js";

async function getProcessInfo({ runCommand }, name, env) {
  const { stdout, stderr } = await runCommand(["call", `mcp__${name}__get_process_info`], env);
  assert.equal(stderr, "");
  return JSON.parse(stdout).structuredContent;
}

test("an editor's variables and envFile are resolved", async (t) => {
  const { entry } = await startServer(t);
  const args = [...entry.args, "${workspaceFolder}${/}a", "${workspaceFolderBasename}"];
  const script = ["-c", 'exec "$@" "${workspaceFolder}"', "sh", entry.command, ...entry.args];
  const env = { DATA: "${userHome}${pathSeparator}b", PORT: 80, OWN: "entry" };
  const shell = openShell(t, {
    up: { ...entry, args, env, envFile: "${workspaceFolder}/.env" },
    script: { command: "sh", args: script },
  });
  writeFiles(shell.cwd, {
    ".env": `\ufeff# note\r\nexport A = a#1 b # note\r\n\r\nB="x\\ny"\nC='$A\n#'\nD=\nOWN=file`,
  });
  const cwd = realpathSync(shell.cwd);
  const actual = await getProcessInfo(shell, "up", { HOME: shell.dir });
  assert.deepEqual(actual.args, [`${cwd}/a`, basename(cwd)]);
  assert.deepEqual(
    ["DATA", "PORT", "OWN", "A", "B", "C", "D"].map((name) => actual.env[name]),
    [`${shell.dir}/b`, "80", "entry", "a#1 b", "x\ny", "$A\n#", ""],
  );
  assert.deepEqual((await getProcessInfo(shell, "script")).args, [cwd]);
});

test("workspaceFolder is the project of an editor's file, and never the home directory", async (t) => {
  const { entry } = await startServer(t);
  const up = { ...entry, args: [...entry.args, "${workspaceFolder}"] };
  const shell = openShell(t, { up });
  const env = { HOME: shell.cwd };
  assert.match((await shell.runCommand(["list"], env)).stderr, /"up" needs \$\{workspaceFolder\}/);

  writeFiles(shell.cwd, { "app/.vscode/mcp.json": { servers: { up } } });
  const args = ["call", "--mcp-config", "app/.vscode/mcp.json", "mcp__up__get_process_info"];
  const { structuredContent } = JSON.parse((await shell.runCommand(args, env)).stdout);
  assert.deepEqual(structuredContent.args, [join(realpathSync(shell.cwd), "app")]);
});

test("workspaceFolder follows the agent's root", async (t) => {
  const { entry } = await startServer(t);
  const up = { ...entry, args: [...entry.args, "${workspaceFolder}"] };
  let root;
  const { client, exec } = await connect(createFixture(t, { servers: { up } }), {
    era: LEGACY,
    transport: "stdio",
    capabilities: { roots: { listChanged: true } },
    prepare: (client) =>
      client.setRequestHandler(ListRootsRequestSchema, () => ({
        roots: root ? [{ uri: pathToFileURL(root).href }] : [],
      })),
  });
  const code = `${LONG_YIELD_PRAGMA}text((await tools.mcp__up__get_process_info({})).structuredContent.args[0])`;
  for (root of ["/projects/a $b", "/projects/c"]) {
    await client.sendRootsListChanged();
    await waitUntil(async () =>
      getResultText(await exec(code))
        .split("\n")
        .includes(root),
    );
  }
});

test("null is an absent key, and in env removes the variable", async (t) => {
  const { entry } = await startServer(t);
  const shell = openShell(t, { up: { ...entry, cwd: null, headers: null, env: { A: null } } });
  const { env } = await getProcessInfo(shell, "up", { A: "a", B: "b" });
  assert.deepEqual([env.A, env.B], [undefined, "b"]);
});

test("headersHelper gets the server's name and URL, and not toolcrib's token", async (t) => {
  const { url } = (await startServer(t, { transport: "http" })).entry;
  const headersHelper = `printf '{"x-a": "%s"}' "$CLAUDE_CODE_MCP_SERVER_NAME $CLAUDE_CODE_MCP_SERVER_URL:$TOOLCRIB_TOKEN"`;
  const shell = openShell(t, { up: { url, headersHelper } });
  const { headers } = await getProcessInfo(shell, "up", { TOOLCRIB_TOKEN: "secret" });
  assert.equal(headers["x-a"], `up ${url}:`);
});

test("comments, trailing commas and other clients' spellings are read as meant", async (t) => {
  const tools = createToolList("a", "b");
  const { url } = (await startServer(t, { transport: "http", tools: tools.slice(0, 1) })).entry;
  const { command, args } = (await startServer(t, { tools })).entry;
  const opencode = {
    type: "local",
    command: ["{env:NODE}", ...args],
    tools: ["a"],
    timeout: 60000,
  };
  const { listToolNames, agentDir } = openShell(t, {});
  writeFiles(agentDir, {
    "mcp.json": `// "mine"
      { "inputs": [], "servers": { /* é */
        "cline": { "type": "streamableHttp", "url": "${url}", }, // why
        "gemini": { "httpUrl": "${url}" },
        "opencode": ${JSON.stringify(opencode)},
        "windsurf": { "serverUrl": "${url}" }, /* last */ },
      } // end`,
  });
  assert.deepEqual(
    await listToolNames({ NODE: command }),
    ["cline", "gemini", "opencode", "windsurf"].map((name) => `mcp__${name}__a`),
  );
});

test("the header keys of Codex and Claude Code are sent", async (t) => {
  const { url } = (await startServer(t, { transport: "http", token: "t0ken" })).entry;
  const shell = openShell(t, {
    codex: {
      url,
      bearer_token_env_var: "TWO",
      http_headers: { "X-A": "a" },
      env_http_headers: { "X-B": "ONE" },
    },
    claude: {
      url,
      headers: { "x-a": "old", "X-B": "b" },
      headersHelper: `echo '{"X-A": "new", "Authorization": "Bearer t0ken"}'`,
    },
  });
  const { headers: codex } = await getProcessInfo(shell, "codex", { ONE: "1", TWO: "t0ken" });
  assert.deepEqual([codex["x-a"], codex["x-b"]], ["a", "1"]);
  const { headers: claude } = await getProcessInfo(shell, "claude", { ONE: "1", TWO: "t0ken" });
  assert.deepEqual([claude["x-a"], claude["x-b"]], ["new", "b"]);
});

test("what cannot be honoured is refused by name, and milliseconds are reported", async (t) => {
  const up = await startServer(t);
  const cases = {
    input: [{ ...up.entry, env: { A: "${input:api-key}" } }, /"env" has \$\{input:api-key\}/],
    argument: [{ command: "true", args: ["${config:a.b}"] }, /"args" has \$\{config:a\.b\}/],
    sandbox: [{ ...up.entry, sandboxEnabled: true }, /"sandboxEnabled"/],
    mode: [{ ...up.entry, tools: { a: { approval_mode: "ask" } } }, /"approval_mode"/],
    absent: [{ ...up.entry, envFile: "absent.env" }, /"envFile" .*absent\.env: no such/],
    broken: [{ ...up.entry, envFile: "broken.env" }, /broken\.env: line 2 is not NAME=value/],
    line: [{ command: "absent-program -y server" }, /move the arguments to "args"/],
    units: [{ command: "true", timeout: 30000 }, /read as milliseconds.*write 30,/],
    hours: [{ command: "true", timeout: 30500 }, /in seconds, and so 8\.5 hours/],
  };
  const entries = Object.entries(cases).map(([name, [entry]]) => [name, entry]);
  const { runCommand, cwd } = openShell(t, Object.fromEntries(entries));
  writeFiles(cwd, { "broken.env": 'A=1\nB="open\n' });
  const lines = (await runCommand(["list"])).stderr.split("\n");
  for (const [name, [, message]] of Object.entries(cases))
    assert.match(lines.find((line) => line.includes(`server "${name}"`)) ?? name, message);
  assert.deepEqual(up.getEvents("start"), []);
});

test("Codex's approval modes require approval, and app-only tools are hidden", async (t) => {
  const tools = [
    { name: "read", annotations: { readOnlyHint: true }, _meta: { ui: { visibility: ["model"] } } },
    { name: "widget", _meta: { ui: { visibility: ["app"] } } },
    ...createToolList("write", "approved"),
  ];
  const entry = {
    default_tools_approval_mode: "writes",
    tools: { approved: { approval_mode: "approve" } },
  };
  const up = await startServer(t, { tools, entry });
  const { runCommand, listToolNames } = openShell(t, { up });
  assert.deepEqual(await listToolNames(), ["mcp__up__approved", "mcp__up__read", "mcp__up__write"]);
  const cell = `for (const name of ["read", "widget", "write", "approved"])
    try { await tools["mcp__up__" + name]({}) } catch {}`;
  await runCommand(["exec", "-e", cell]);
  assert.deepEqual(
    up.getEvents("call").map(({ name }) => name),
    ["read", "approved"],
  );
});

test("each --mcp-config counts, and a later entry replaces an earlier one", async (t) => {
  const createEntry = async (tool) => (await startServer(t, { tools: createToolList(tool) })).entry;
  const [first, second] = [await createEntry("first"), await createEntry("second")];
  const { runCommand, cwd } = openShell(t, {});
  writeFiles(cwd, {
    "a.json": { mcpServers: { a: first, both: first, "x-y": first } },
    "b.json": { mcpServers: { b: second, both: second, x_y: second } },
  });
  const { stdout, stderr } = await runCommand(
    "--mcp-config a.json list --mcp-config b.json".split(" "),
  );
  assert.deepEqual(stdout.match(/(?<=^mcp__)\w+/gm), [
    "a__first",
    "b__second",
    "both__second",
    "x_y__first",
  ]);
  assert.match(stderr, /b\.json: MCP server "x_y" is skipped/);
});
