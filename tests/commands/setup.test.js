// setup, in temporary home directories, verified with the real Pi and Codex.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  binary,
  createWorkspace,
  defineShellTool,
  root,
  runCli,
  writeFiles,
} from "../support/harness.js";
import { runPiToCompletion } from "../support/pi-driver.js";

const program = realpathSync(binary);

/** Runs `setup` twice on a home with this file, and returns the file's text. */
async function runSetup(t, args, file, before, getVariables = () => ({})) {
  const workspace = createWorkspace(t);
  const { dir } = workspace;
  const unset = { CODEX_HOME: undefined, CLAUDE_CONFIG_DIR: undefined };
  const env = {
    HOME: dir,
    PI_OFFLINE: "1",
    PI_CODING_AGENT_DIR: undefined,
    ...unset,
    ...getVariables(dir),
  };
  const readSettings = () => readFileSync(join(dir, file), "utf8");
  if (before !== undefined) writeFiles(dir, { [file]: before });

  const first = await runCli(["setup", ...args], { ...workspace, env });
  const text = readSettings();
  const second = await runCli(["setup", ...args], { ...workspace, env });
  assert.equal(readSettings(), text);
  if (first.code === 0) assert.match(second.stdout, /^Nothing to change/);
  return { ...first, ...workspace, text };
}

test("Codex reads the entry, and the user's text is preserved", async (t) => {
  const before = '# mine\nmodel = "m"  # best\n\n[mcp_servers.other]\ncommand = "x"\n';
  const { text, stdout, dir } = await runSetup(t, ["codex"], ".codex/config.toml", before);
  assert.ok(text.startsWith(before));
  assert.match(stdout, /mcp_servers\.toolcrib\.args = \["mcp"\]/);

  const codex = join(root, "node_modules/.bin/codex");
  const options = { cwd: dir, env: { PATH: process.env.PATH, HOME: dir }, stdio: "pipe" };
  const entry = JSON.parse(execFileSync(codex, ["mcp", "get", "toolcrib", "--json"], options));
  assert.deepEqual([entry.transport.command, entry.transport.args], [program, ["mcp"]]);
});

test("an old entry gets the new path and keeps its options", async (t) => {
  const formatEntry = (command, args) =>
    `mcp_servers = { toolcrib = { command = ${command}, args = [${args}], env_vars = [], required = true } }`;
  const before = formatEntry('"npx"', '"toolcrib", "mcp", "--project-tools"');
  const getVariables = (dir) => ({ CODEX_HOME: join(dir, "c"), PI_CODING_AGENT_DIR: "/agent" });
  const { text } = await runSetup(t, ["codex"], "c/config.toml", before, getVariables);
  assert.equal(
    text.replace(/env_vars = \[.*"PI_CODING_AGENT_DIR".*?\]/, "env_vars = []"),
    formatEntry(`"${program}"`, '"mcp", "--project-tools", "--agent-dir", "/agent"'),
  );
});

test("env_vars gains what is needed, keeps the user's names, and is checked by doctor", (t) => {
  const formatReference = (name) => `\${${name}}`;
  const remote = {
    url: `http://127.0.0.1/${formatReference("env:Tenant")}`,
    headers: { Authorization: "Bearer $API_TOKEN", "X-Password": "k7$WQ2XLM9" },
  };
  const mcpServers = {
    remote,
    local: { command: "no-such-docker", args: ["-e", "PASSED", formatReference("ROOT:-/")] },
    off: { ...remote, headers: { A: "$DISABLED" }, enabled: false },
  };
  const { dir, agentDir, cwd } = createWorkspace(t, {
    agentFiles: {
      "mcp.json": { mcpServers },
      "dynamic-tools/a.toml": defineShellTool('echo "$STAGE" $HOME $PWD $FIXED $1'),
      "dynamic-tools/b.toml": 'usage = "b"\ncommand = "./b.mjs"',
      "dynamic-tools/b.mjs": "console.log(process.env.IN_SCRIPT)",
      "dynamic-tools/c.toml": 'usage = "c"\ncommand = "no-such-cli"',
    },
    projectFiles: { ".pi/dynamic-tools/own.toml": defineShellTool("echo $UNRELATED") },
  });
  writeFiles(dir, {
    ".codex/config.toml": `[mcp_servers.toolcrib]
      env_vars = ["MINE", { name = "STAGE", source = "local" }]
      env = { FIXED = "1" }`,
  });
  const env = { PATH: process.env.PATH, HOME: dir, TOOLCRIB_MODEL_DIR: dir, PI_OFFLINE: "1" };
  for (const name of ["PASSED", "NO_SUCH_CLI_PROFILE", "UNRELATED", "LATER"]) env[name] = "1";
  const runProgram = (path, ...args) => spawnSync(path, args, { cwd, env, encoding: "utf8" });
  const runToolcrib = (...args) => runProgram(binary, ...args, "--agent-dir", agentDir);

  assert.equal(runToolcrib("setup", "codex").stderr, "");
  const codex = join(root, "node_modules/.bin/codex");
  const { transport } = JSON.parse(runProgram(codex, "mcp", "get", "toolcrib", "--json").stdout);
  assert.equal(
    transport.env_vars.map((element) => element.name ?? element).join(" "),
    "MINE STAGE API_TOKEN IN_SCRIPT NO_SUCH_CLI_PROFILE PASSED ROOT TOOLCRIB_MODEL_DIR Tenant",
  );

  const later = { command: "no-such-server", env: { KEY: formatReference("LATER") } };
  writeFiles(agentDir, { "mcp.json": { mcpServers: { later } } });
  assert.match(runToolcrib("doctor").stdout, /^failed +codex .*lacks LATER\. .*setup codex/m);
  runToolcrib("setup", "codex");
  assert.match(runToolcrib("doctor").stdout, /^ok +codex/m);
});

test("an option keeps its position, and a single-valued one gets the new value", async (t) => {
  for (const [old, given, expected] of [
    ["toolcrib --agent-dir /a mcp", "--tools /usr", "--agent-dir /a mcp --tools /usr"],
    ["mcp --agent-dir /a --direct *", "--agent-dir /b", "mcp --agent-dir /b --direct *"],
    [
      "mcp --mcp-config /dev/null --mcp-config=/b",
      "--mcp-config /dev/null",
      "mcp --mcp-config /dev/null",
    ],
    ["mcp --tools=/usr", "--tools /usr --tools /etc", "mcp --tools=/usr --tools /etc"],
  ]) {
    const before = { mcpServers: { toolcrib: { command: "npx", args: old.split(" ") } } };
    const { text } = await runSetup(t, ["claude", ...given.split(" ")], ".claude.json", before);
    assert.equal(JSON.parse(text).mcpServers.toolcrib.args.join(" "), expected);
  }
});

test("Claude Code's state keeps every byte", async (t) => {
  const state = '\uFEFF{\n  "id": 99999999999999999999,\n  "cut": "\\ud83d",\n  "cost": 1.50';
  const { text, cwd } = await runSetup(
    t,
    ["claude", "--tools", "."],
    ".claude.json",
    `${state}\n}`,
  );
  assert.ok(text.startsWith(state));
  assert.deepEqual(JSON.parse(text.slice(1)).mcpServers, {
    toolcrib: { alwaysLoad: true, type: "stdio", command: program, args: ["mcp", "--tools", cwd] },
  });

  const getVariables = (dir) => ({ CLAUDE_CONFIG_DIR: join(dir, "c") });
  const fresh = await runSetup(t, ["claude"], "c/.claude.json", undefined, getVariables);
  assert.equal(JSON.parse(fresh.text).mcpServers.toolcrib.command, program);

  const chosen = { mcpServers: { toolcrib: { alwaysLoad: false } } };
  const kept = await runSetup(t, ["claude"], ".claude.json", chosen);
  assert.equal(JSON.parse(kept.text).mcpServers.toolcrib.alwaysLoad, false);
});

test("a file that cannot be edited is not modified", async (t) => {
  for (const [agent, file, before, cause] of [
    ["codex", ".codex/config.toml", "a = 1\nb = ", /config\.toml:2: /],
    ["codex", ".codex/config.toml", "mcp_servers.toolcrib.url = 'u'", /by a url/],
    ["claude", ".claude.json", '{\n"a": }', /\.claude\.json: line 2/],
    ["claude", ".claude.json", '{"mcpServers": []}', /mcpServers/],
    ["claude", ".claude.json", '{"a": NaN, "b": 1}', /not valid JSON/],
    ["claude", ".claude.json", '{"a": 1, "b": "two\nlines"}', /not valid JSON/],
    ["pi", ".pi/agent/settings.json", "{'theme': \"dark\"}", /not valid JSON/],
    ["pi", ".pi/agent/settings.json", "[]", /must contain a JSON object/],
    ["pi", ".pi/agent/settings.json", '{"extensions": "x"}', /must be an array/],
  ]) {
    const { code, stderr, text } = await runSetup(t, [agent], file, before);
    assert.match(stderr, cause);
    assert.deepEqual([code, text], [1, before]);
  }
});

test("Pi gets no second copy of the package, and conflicting packages are reported", async (t) => {
  for (const source of ["npm:toolcrib@0.1.0", { source: "git:host/me/toolcrib.git@v1" }, root]) {
    const packages = ["npm:@luan.sh/pi-tool-search", source];
    const before = { theme: "dark", packages, extensions: ["x.ts", "-builtin:codemode"] };
    const { text, stdout } = await runSetup(t, ["pi"], ".pi/agent/settings.json", before);
    assert.deepEqual(JSON.parse(text), before);
    assert.match(stdout, /pi remove npm:@luan\.sh\/pi-tool-search/);
  }
});

test("the real Pi has exec with the exclusions that setup once wrote, and setup removes them", async (t) => {
  const extensions = ["-builtin:tool-search", "-builtin:codemode"];
  const workspace = createWorkspace(t, {
    agentFiles: { "settings.json": { packages: [root], extensions } },
  });
  const runPiSession = () =>
    runPiToCompletion({
      root: workspace.dir,
      env: { TOOLCRIB_BINARY: binary },
      steps: [{ tool: "exec", args: { code: "text(6 * 7)" } }],
    });
  assert.match((await runPiSession()).results[0].text, /42/);

  writeFiles(workspace.agentDir, { "settings.json": { extensions } });
  assert.match(
    (await runCli(["setup", "pi"], { ...workspace, env: { PI_OFFLINE: "1" } })).stdout,
    /extensions = \[\]/,
  );
  const { results, stderr } = await runPiSession();
  assert.match(results[0].text, /42/);
  assert.equal(stderr, "");
});

test("a dry run works for an agent that has no settings file yet", async (t) => {
  const workspace = createWorkspace(t);
  const env = { HOME: workspace.dir, CODEX_HOME: undefined, CLAUDE_CONFIG_DIR: undefined };
  const listFiles = () => readdirSync(workspace.dir, { recursive: true }).sort();
  const initialFiles = listFiles();

  for (const agent of ["pi", "codex", "claude", "cursor"]) {
    const { code, stdout, stderr } = await runCli(["setup", agent, "--dry-run"], {
      ...workspace,
      env,
    });
    assert.equal(code, 0, stderr);
    assert.match(stdout, /^\+.*(toolcrib|packages)/m);
  }
  assert.deepEqual(listFiles(), initialFiles);
});

test("env_vars gains the variables that a server's inheritEnv names", async (t) => {
  const mcpServers = {
    jira: { command: "server", inheritEnv: ["*", "JIRA_*", "SITE", "!HIDDEN"] },
  };
  const workspace = createWorkspace(t, { agentFiles: { "mcp.json": { mcpServers } } });
  const env = {
    HOME: workspace.dir,
    CODEX_HOME: undefined,
    JIRA_USER: "1",
    SITE: "1",
    HIDDEN: "1",
  };
  const { stdout } = await runCli(["setup", "codex", "--dry-run"], { ...workspace, env });

  assert.match(stdout, /env_vars = .*"JIRA_USER".*"SITE"/);
  assert.doesNotMatch(stdout, /HIDDEN/);
});
