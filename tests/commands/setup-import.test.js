// setup --import and --undo, on files in each agent's documented shape. tests/server has the real
// Codex and Claude Code.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  globSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { createReferenceServerEntry } from "../server/support.js";
import { binary, createWorkspace, defineShellTool, writeFiles } from "../support/harness.js";

const formatReference = (name) => `\${${name}}`;
const everything = createReferenceServerEntry("everything");

/** A home directory with `files`, and functions that act on it. */
function createHome(t, files, settingsFile = Object.keys(files)[0]) {
  const { dir, cwd } = createWorkspace(t);
  const env = { PATH: process.env.PATH, HOME: dir, PI_OFFLINE: "1" };
  const path = join(dir, settingsFile);
  const spawnProgram = ([program, ...args], variables, directory = cwd) =>
    spawnSync(program, args, { cwd: directory, env: { ...env, ...variables }, encoding: "utf8" });
  const findFiles = (glob) => globSync(join(dir, ".pi/agent/toolcrib-setup", glob));
  writeFiles(dir, files);
  return {
    dir,
    cwd,
    path,
    spawnProgram,
    findFiles,
    readSettings: () => readFileSync(path, "utf8"),
    writeSettings: (content) => writeFiles(dir, { [settingsFile]: content }),
    readImportedServers: (scope = "user") =>
      JSON.parse(readFileSync(findFiles(`*/${scope}/mcp.json`)[0])).mcpServers,
    runSetup(...args) {
      const { status, stdout, stderr } = spawnProgram([binary, "setup", ...args]);
      assert.deepEqual([status, stderr], [0, ""]);
      return stdout;
    },
  };
}

/** Returns what a cell gets from each of `calls` to the server `up`, under these options. */
function callTools(home, options, calls, cwd) {
  const code = `for (const [name, input] of ${JSON.stringify(Object.entries(calls))})
    text(await (async () => (await tools["mcp__up__" + name](input)).content[0].text)()
      .catch((error) => /approval/.test(error.message) ? "ASKED" : "REFUSED"))`;
  const command = ["setsid", "-w", binary, "exec", ...options, "-e", code];
  return home.spawnProgram(command, {}, cwd).stdout.trim().split("\n");
}

const dialects = {
  claude: {
    file: ".claude.json",
    text: `{\n  "id": 99999999999999999999,\n  "mcpServers": {
    "a": {"command": "x", "env": {"K": "\${K:-d}", "P": "!pa$s", "U": "\${U}"}, "timeout": 30000.0},
    "helper": {"type": "http", "url": "http://127.0.0.1:1/", "headersHelper": "h"}\n  }\n}`,
    expected: {
      tool_timeout_sec: 30,
      command: "x",
      env: { K: formatReference("K:-d"), P: "$!pa$$s", U: formatReference("U:-") },
    },
    stays: /Stays: helper .*headersHelper/,
  },
  codex: {
    file: ".codex/config.toml",
    text: `# mine\r\n[mcp_servers.a]\r\nurl = "http://127.0.0.1:1/"\r\nbearer_token_env_var = "T"\r
[mcp_servers.a.http_headers]\r\nX = "$1"\r\n\r\n[mcp_servers.off]\r\ncommand = "x"\r\nenabled = false\r\n`,
    expected: {
      tool_timeout_sec: 300,
      url: "http://127.0.0.1:1/",
      headers: { Authorization: `Bearer ${formatReference("T")}`, X: "$$1" },
    },
    stays: /Stays: off \(it is off\)/,
  },
  cursor: {
    file: ".cursor/mcp.json",
    text: `\uFEFF{"mcpServers":{"a":{"command":"x","args":["\${userHome}/\${env:D}"]},"a__b":{"command":"y"}}}`,
    expected: { command: "x", args: [`${formatReference("HOME:-")}/${formatReference("D:-")}`] },
    stays: /Stays: a__b/,
  },
  vscode: {
    file: ".config/Code/User/mcp.json",
    text: `{\n\t"servers": {\n\t\t// mine\n\t\t"in": {"command": "x", "env": {"K": "\${input:key}"}}, // too
\t\t"a": {"type": "stdio", "command": "x", "env": {"PORT": 80},},\n\t},\n}\n`,
    expected: { tool_timeout_sec: 100000, type: "stdio", command: "x", env: { PORT: "80" } },
    stays: /Stays: in \(only VS Code can resolve/,
  },
  gemini: {
    file: ".gemini/settings.json",
    text: `{ /* mine */ "mcp": {"excluded": ["no"]}, "mcpServers": {"no": {"command": "x"},
      "a": {"httpUrl": "http://127.0.0.1:1/", "headers": {"K": "$KEY"}, "excludeTools": ["rm"]}}}`,
    expected: {
      tool_timeout_sec: 600,
      url: "http://127.0.0.1:1/",
      headers: { K: formatReference("KEY:-") },
      excludeTools: ["rm"],
    },
    stays: /Stays: no \(it is off\)/,
  },
  opencode: {
    file: ".config/opencode/opencode.jsonc",
    text: `{"permission": {"bash": {"*": "ask"}, "db_*": "ask"}, "mcp": {"servers": {
      "a": {"type": "local", "command": ["x", "y"], "environment": {"K": "{env:K}"}, "timeout": {"execution": 1500}},
      "db": {"type": "local", "command": ["x"]},}}}`,
    expected: {
      command: "x",
      args: ["y"],
      env: { K: formatReference("K:-") },
      tool_timeout_sec: 1.5,
    },
    stays: /Stays: db \(a permission rule/,
  },
};

for (const [agent, { file, text, expected, stays }] of Object.entries(dialects)) {
  test(`${agent}: a preview, an import and an undo`, (t) => {
    const home = createHome(t, { [file]: text });
    chmodSync(home.path, 0o640);
    assert.match(home.runSetup(agent, "--import", "--dry-run"), /^\+.*--imported/m);
    assert.deepEqual([home.readSettings(), existsSync(join(home.dir, ".pi"))], [text, false]);

    assert.match(home.runSetup(agent), /--import would move: a\n/);
    assert.match(home.runSetup(agent, "--import"), stays);
    assert.deepEqual(home.readImportedServers(), { a: expected });
    assert.match(home.runSetup(agent, "--import"), /^Nothing to change(?!.*(Moves|Wrote))/s);
    for (const copy of home.findFiles("**")) assert.equal(statSync(copy).mode & 0o077, 0);

    const imported = home.readSettings();
    home.runSetup(agent, "--undo");
    assert.deepEqual([home.readSettings(), statSync(home.path).mode & 0o777], [text, 0o640]);
    assert.deepEqual(home.findFiles("*"), []);

    // After an edit, the undo cannot use the original bytes.
    home.runSetup(agent, "--import");
    const edit = agent === "codex" ? "# later\r\n" : "\n\n\n";
    home.writeSettings(home.readSettings() + edit);
    home.runSetup(agent, "--undo");
    assert.ok(home.readSettings().includes(edit) && !home.readSettings().includes("toolcrib"));
    home.runSetup(agent, "--import");
    assert.deepEqual(home.readImportedServers(), { a: expected });
    for (const comment of ["mine", "too"])
      assert.equal(imported.includes(` ${comment}`), text.includes(` ${comment}`));
  });
}

test("Claude Code's rules follow its servers, for that agent and each project alone", (t) => {
  const permissions = {
    allow: ["mcp__up__echo", "mcp__up__get-*"],
    ask: ["mcp__*__get-s*"],
    deny: ["mcp__up__get-env"],
  };
  const home = createHome(t, { ".claude/settings.json": { permissions } }, ".claude.json");
  const other = join(home.dir, "other");
  const projects = {
    [home.cwd]: { mcpServers: { local: { command: "true" } } },
    [other]: { disabledMcpServers: ["up"] },
  };
  home.writeSettings({ mcpServers: { up: everything }, projects });
  writeFiles(home.cwd, {
    ".claude/settings.json": { permissions: { deny: ["mcp__up__echo"] } },
    ".mcp.json": { mcpServers: { shared: { command: "true" } } },
  });
  writeFiles(home.dir, { "other/README": "" });
  assert.match(home.runSetup("claude", "--import"), /Stays: shared \(a repository may share/);

  const settings = JSON.parse(home.readSettings());
  const getOptions = ({ mcpServers }) => mcpServers.toolcrib.args.slice(1);
  assert.deepEqual(settings.projects[other], projects[other]);
  assert.deepEqual(Object.keys(home.readImportedServers()), ["up"]);
  assert.deepEqual(Object.keys(home.readImportedServers("project-*")), ["local"]);

  const calls = { echo: { message: "m" }, get_env: {}, get_sum: { a: 1, b: 2 } };
  const callIn = (cwd, scope) => callTools(home, getOptions(scope), calls, cwd);
  writeFiles(home.dir, { ".pi/agent/toolcrib.toml": 'policy.allow = ["mcp__up__get_sum"]' });
  assert.deepEqual(callIn(home.dir, settings), ["Echo: m", "REFUSED", "ASKED"]);
  assert.deepEqual(callIn(home.cwd, settings.projects[home.cwd]), ["REFUSED", "REFUSED", "ASKED"]);
  assert.deepEqual(callIn(other, settings), ["REFUSED", "REFUSED", "REFUSED"]);
  assert.equal(home.spawnProgram([binary, "list"]).stdout.includes("mcp__"), false);
});

const hookForAll = [{ matcher: "*", hooks: [] }];

/** For each agent: files under which `echo` runs or asks, and projects that are created after the
 * import, each with its files and the outcome of the call in its directory `sub`. */
const laterProjects = {
  claude: {
    files: {
      ".claude.json": { mcpServers: { up: everything } },
      ".claude/settings.json": { permissions: { allow: ["mcp__up"] } },
    },
    cases: [
      [{ ".claude/settings.json": { permissions: { deny: ["mcp__up"] } } }, /Echo: m/],
      [{ "sub/.claude": "not a directory" }, /Echo: m/],
      [{ ".claude/settings.local.json": { permissions: { ask: ["mcp__up__e*"] } } }, /approval/],
      [{ "sub/.claude/settings.json": "{" }, /"up" is not used: .*settings.json: .*--undo/],
      [{ "sub/.claude/settings.json": { hooks: { PreToolUse: hookForAll } } }, /not used: a hook/],
      [{ "sub/.claude/agents/a.md": "disallowedTools:\n  - Bash\n  - mcp__up__echo" }, /a.md may/],
      [{ ".mcp.json": { mcpServers: { up: {} } } }, /not used: .*\.mcp.json overrides it/],
    ],
  },
  codex: {
    files: {
      ".codex/config.toml": `[mcp_servers.up]\ncommand = "${everything.command}"
        args = ${JSON.stringify(everything.args)}`,
    },
    cases: [
      [{ ".codex/hooks.json": { hooks: { PreToolUse: [{ matcher: "Bash" }] } } }, /Echo: m/],
      [{ ".codex/config.toml": '[[hooks.PreToolUse]]\nmatcher = "mcp__.*"' }, /not used: a hook/],
      [{ ".codex/config.toml": "mcp_servers.up.enabled = false" }, /overrides it/],
    ],
  },
  cursor: {
    files: { ".cursor/mcp.json": { mcpServers: { up: everything } } },
    cases: [
      [{ ".cursor/cli.json": { permissions: { deny: ["Mcp(other:*)"] } } }, /approval/],
      [{ ".cursor/cli.json": { permissions: { deny: ["Mcp(*:echo)"] } } }, /denied/],
    ],
  },
  gemini: {
    files: { ".gemini/settings.json": { mcpServers: { up: { ...everything, trust: true } } } },
    cases: [
      [{ "sub/.gemini/policies/a.toml": '[[rule]]\ntoolName="*"\ndecision="allow"' }, /Echo: m/],
      [{ "sub/.gemini/policies/a.toml": '[[rule]]\nmcpName="up"\ndecision="deny"' }, /a rule in/],
      [{ "sub/.gemini/settings.json": { tools: { exclude: ["mcp_up_echo"] } } }, /denied/],
      [{ "sub/.gemini/settings.json": { mcp: { excluded: ["up"] } } }, /turn it off here/],
    ],
  },
  opencode: {
    files: {
      ".config/opencode/opencode.json": {
        mcp: { up: { type: "local", command: [everything.command, ...everything.args] } },
      },
    },
    cases: [
      [{ ".opencode/agent/a.md": "Look things up." }, /Echo: m/],
      [{ ".opencode/agent/a.md": "tools:\n  up_*: false" }, /a.md may/],
      [{ "opencode.jsonc": { permission: { "up_*": "ask" } } }, /not used: a permission rule/],
    ],
  },
};

function callEcho(home, cwd) {
  const code = 'return await tools.mcp__up__echo({ message: "m" })';
  const options = ["--imported", home.findFiles("*/user")[0], "-e", code];
  const { stdout, stderr } = home.spawnProgram(
    ["setsid", "-w", binary, "exec", ...options],
    {},
    cwd,
  );
  return stdout + stderr;
}

for (const [agent, { files, cases }] of Object.entries(laterProjects)) {
  test(`${agent}: the rules of a project that is opened after the import apply`, (t) => {
    const home = createHome(t, files);
    home.runSetup(agent, "--import");
    for (const [index, [projectFiles, expected]] of cases.entries()) {
      const project = join(home.dir, `later-${index}`);
      writeFiles(project, { ".git/HEAD": "", "sub/README": "", ...projectFiles });
      assert.match(callEcho(home, join(project, "sub")), expected);
    }
  });
}

test("outside a repository, Codex's file in a parent directory is no project's", (t) => {
  const text = 'mcp_servers.a.command = "x"';
  const home = createHome(t, { "second/config.toml": text, ".codex/config.toml": text });
  const variables = { CODEX_HOME: join(home.dir, "second") };
  assert.ok(home.cwd.startsWith(`${home.dir}/`));
  assert.match(home.spawnProgram([binary, "setup", "codex"], variables).stdout, /would move: a/);
});

test("a server is blocked by a plugin's hook, and without origin.json", (t) => {
  const home = createHome(t, laterProjects.claude.files);
  home.runSetup("claude", "--import");
  writeFiles(home.dir, {
    ".claude/settings.json": { enabledPlugins: { "guard@market": true } },
    ".claude/plugins/installed_plugins.json": {
      plugins: { "guard@market": [{ installPath: join(home.dir, "guard") }] },
    },
    "guard/hooks/hooks.json": { hooks: { PreToolUse: hookForAll } },
  });
  assert.match(callEcho(home), /not used: a hook in .*guard\/hooks/);
  rmSync(home.findFiles("*/user/origin.json")[0]);
  assert.match(callEcho(home), /not used: .*origin.json is missing/);
});

test("a running cell cannot call a denied tool once the imported file is deleted", (t) => {
  const home = createHome(t, {
    ".claude.json": { mcpServers: { up: everything } },
    ".claude/settings.json": { permissions: { allow: ["mcp__up"], deny: ["mcp__up__get-env"] } },
    ".pi/agent/dynamic-tools/delete_file.toml": defineShellTool('rm "$1"'),
  });
  home.runSetup("claude", "--import");
  const [directory] = home.findFiles("*/user");

  // The timer exceeds the interval at which a running cell's rules are read again.
  const code = `const getEnvironment = tools.mcp__up__get_env;
    await tools.mcp__up__echo({ message: "m" });
    await tools.delete_file("${directory}/mcp.json");
    await new Promise((resolve) => setTimeout(resolve, 50));
    await getEnvironment({});`;
  const { stdout, stderr } = home.spawnProgram([
    binary,
    "exec",
    "--imported",
    directory,
    "-e",
    code,
  ]);
  assert.match(stdout + stderr, /mcp__up__get_env is no longer available|no tool called/);
});

/** Writes a state.vscdb as VS Code does. */
function writeStateDatabase(path, key, value) {
  mkdirSync(dirname(path), { recursive: true });
  using database = new DatabaseSync(path);
  database.exec("CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)");
  database.prepare("INSERT INTO ItemTable VALUES (?, ?)").run(key, JSON.stringify(value));
}

test("a server stays if it is switched off in VS Code or Cursor, even in one workspace", (t) => {
  const servers = Object.fromEntries([..."abcd"].map((name) => [name, { command: "x" }]));
  const home = createHome(t, {
    ".config/Code/User/mcp.json": { servers },
    ".cursor/mcp.json": { mcpServers: servers },
    ".cursor/projects/p/mcp-disabled.json": ["c"],
  });
  const createSwitch = (name, isOn) => [`mcp.config.usrlocal.${name}`, isOn];
  const listMoved = (agent) => home.runSetup(agent).match(/(?<=would move: ).*/g);
  for (const [directory, key, value] of [
    ["Code/User/globalStorage", "mcp.enablement", [createSwitch("a", false)]],
    ["Code/User/workspaceStorage/1", "mcp.enablement", [createSwitch("b", false)]],
    ["Code/User/workspaceStorage/2", "mcp.enablement", [createSwitch("c", true)]],
    ["Code/User/workspaceStorage/3", "other", 1],
    ["Cursor/User/globalStorage", "cursor/disabledGlobalMcpServers", ["user-a"]],
    ["Cursor/User/workspaceStorage/1", "cursor/disabledMcpServers", ["user-b", "project-0-p-d"]],
  ])
    writeStateDatabase(join(home.dir, ".config", directory, "state.vscdb"), key, value);
  assert.deepEqual([listMoved("vscode"), listMoved("cursor")], [["c", "d"], ["d"]]);

  writeFiles(home.dir, { ".config/Code/User/globalStorage/state.vscdb": "not SQLite" });
  assert.match(home.runSetup("vscode"), /Stays: d .*may turn it off, but cannot be read/);
});

test("a server stays if a hook or an argument rule protects it", (t) => {
  const mcpServers = { a: { command: "x" }, b: { command: "x" }, c: { command: "x" } };
  const home = createHome(t, {
    ".claude.json": { mcpServers },
    ".claude/settings.json": {
      permissions: { deny: ["mcp__a__run(command:rm*)"] },
      hooks: { PreToolUse: [{ matcher: "Bash|Edit" }, { matcher: "mcp__b__write.*" }] },
    },
  });
  assert.match(home.runSetup("claude", "--import"), /a \(the rule .*\n.*b \(a hook .*\nMoves: c/);
});

test("a hook's matcher may be a list with commas, or an unanchored expression", (t) => {
  const home = createHome(t, { ".claude.json": { mcpServers: { a: { command: "x" } } } });
  for (const [matcher, expected] of [
    ["Bash, mcp__a__run", /Stays: a/],
    ["Bash|__delete.*", /Stays: a/],
    ["Notebook.*|mcp__b__(get|set)", /would move: a/],
  ]) {
    writeFiles(home.dir, { ".claude/settings.json": { hooks: { PreToolUse: [{ matcher }] } } });
    assert.match(home.runSetup("claude"), expected);
  }
});

test("[policy] allow exempts a tool from a less specific ask, and never from deny", (t) => {
  const home = createHome(t, {
    ".pi/agent/mcp.json": { mcpServers: { up: everything } },
    ".pi/agent/toolcrib.toml": `[policy]
      deny = ["*_env"]
      ask = ["mcp__up", "mcp__up__get_sum"]
      allow = ["mcp__up__echo", "mcp__up__get_*"]`,
  });
  const calls = { echo: { message: "m" }, get_env: {}, get_sum: { a: 1, b: 2 } };
  assert.deepEqual(callTools(home, [], { ...calls, toggle_simulated_logging: {} }), [
    "Echo: m",
    "REFUSED",
    "ASKED",
    "ASKED",
  ]);
});

test("a second import adds what is new, and an undo keeps edits to either file", (t) => {
  const home = createHome(t, {
    ".cursor/mcp.json": { mcpServers: { a: { command: "a" }, removed: { command: "r" } } },
  });
  home.runSetup("cursor", "--import");
  const settings = JSON.parse(home.readSettings());
  settings.mcpServers.b = { command: "b" };
  home.writeSettings(settings);
  writeFiles(home.findFiles("*/user")[0], { "mcp.json": { mcpServers: { a: { command: "z" } } } });

  home.runSetup("cursor", "--import");
  assert.deepEqual(home.readImportedServers(), { a: { command: "z" }, b: { command: "b" } });
  const [, keptPath] = home.runSetup("cursor", "--undo").match(/are kept in (.*)/);
  assert.equal(JSON.parse(readFileSync(keptPath)).mcpServers.a.command, "z");
  assert.deepEqual(JSON.parse(home.readSettings()).mcpServers, {
    a: { command: "a" },
    b: { command: "b" },
    removed: { command: "r" },
  });
});

test("Codex requires toolcrib, and passes it the variables, in place of a moved server", (t) => {
  const home = createHome(t, {
    ".codex/config.toml":
      'mcp_servers = { a = { command = "x", required = true, env_vars = ["V"] } }',
  });
  home.runSetup("codex", "--import");
  assert.match(home.readSettings(), /^mcp_servers = \{(?!.*"x").*required = true.*"V"/);

  home.writeSettings(`${home.readSettings()}\nmodel = "later"`);
  home.runSetup("codex", "--undo");
  assert.match(home.readSettings(), /^mcp_servers = \{(?!.*toolcrib).*"x".*\nmodel = "later"$/);
});

test("the output has no secret of the agent's file, of a comment or of an imported file", (t) => {
  const createEntry = (env) => ({ command: "a", env });
  const home = createHome(t, {
    ".gemini/settings.json": `// ghp_1c3kQ9zL2mX7vB4nR6tY1wLEAK\n${JSON.stringify({
      mcpServers: {
        a: createEntry({ NEUTRAL: "ghp_8f3kQ9zL2mX7vB4nR6tY1wLEAK", V: "$V" }),
        b: createEntry({ PASSWORD: "pa$-w0rd-LEAK" }),
        toolcrib: createEntry({ API_KEY: "k3y-0f-the-LEAK" }),
      },
    })}`,
  });
  for (const options of [["--dry-run"], ["--dry-run", "--json"], []])
    assert.doesNotMatch(home.runSetup("gemini", "--import", ...options), /LEAK/);
  home.writeSettings(home.readSettings().replace('"toolcrib"', '"c":{"command":"c"},"toolcrib"'));
  assert.doesNotMatch(home.runSetup("gemini", "--import", "--dry-run"), /LEAK/);
});

test("a server stays if its name is ambiguous", (t) => {
  const entry = { command: "x" };
  const home = createHome(t, {
    ".claude.json": { mcpServers: { café: entry, "a-b": entry } },
    ".pi/agent/mcp.json": { mcpServers: { a_b: entry } },
  });
  assert.match(home.runSetup("claude"), /Stays: café \(a rule .*\nStays: a-b .*those of "a_b"/);
});

test("an undo deletes a file that setup created", (t) => {
  const home = createHome(t, { ".cursor/mcp.json": {} });
  for (const args of [["--undo"], [], ["--undo"]]) home.runSetup("codex", ...args);
  assert.equal(existsSync(join(home.dir, ".codex/config.toml")), false);
});

test("undo for Pi removes the package and the exclusions of its built-ins", (t) => {
  const extensions = ["-builtin:tool-search", "-builtin:codemode"];
  const home = createHome(t, { ".pi/agent/settings.json": { packages: ["npm:x"], extensions } });
  home.runSetup("pi");
  home.runSetup("pi", "--undo");
  assert.deepEqual(JSON.parse(home.readSettings()), { packages: ["npm:x"], extensions: [] });
});

test("doctor reports a moved program, a server configured twice and a rule that cannot be enforced", (t) => {
  const home = createHome(t, {
    ".claude.json": { mcpServers: { a: { command: "a" }, b: { command: "b" } } },
  });
  home.runSetup("claude", "--import");
  const settings = JSON.parse(home.readSettings());
  settings.mcpServers.toolcrib.command = join(home.dir, "moved/toolcrib");
  settings.mcpServers.a = { command: "a" };
  home.writeSettings(settings);
  writeFiles(home.dir, {
    ".claude/settings.json": { permissions: { deny: ["mcp__b__run(x:y)"] } },
  });

  const { stdout } = home.spawnProgram([binary, "doctor"]);
  assert.match(stdout, /^failed +claude .*moved\/toolcrib, which has moved/m);
  assert.match(stdout, /^warning +claude +the server a is configured twice/m);
  assert.match(stdout, /^failed +claude +in .*"b" is not used: the rule/m);
  writeFiles(home.dir, { ".claude/settings.json": {} });
  home.runSetup("claude");
  assert.match(home.spawnProgram([binary, "doctor"]).stdout, /^ok +claude/m);
});

test("a failed download of the model is a warning", (t) => {
  const home = createHome(t, { ".cursor/mcp.json": {} });
  const variables = {
    PI_OFFLINE: "",
    TOOLCRIB_MODEL_DIR: join(home.path, "model"),
    HF_ENDPOINT: "http://127.0.0.1:1",
  };
  const { status, stderr } = home.spawnProgram([binary, "setup", "cursor"], variables);
  assert.match(stderr, /warning: .*toolcrib model pull/);
  assert.equal(status, 0);
});

const FILE_CHANGES = ["rename", "chmod", "unlink", "rmdir"];

/** Each prefixes a command so that it fails at `step`, or runs to its end. */
const faults = {
  ...Object.fromEntries(
    FILE_CHANGES.map((call) => [
      `SIGKILL before each ${call}`,
      (step) => ["strace", "-o", "/dev/null", `--inject=/^f?${call}:signal=KILL:when=${step}`],
    ]),
  ),
  "a full disk": (step) => [
    "env",
    "--ignore-signal=XFSZ",
    "prlimit",
    `--fsize=${(step - 1) * 300}`,
  ],
};

const interruptedAgents = {
  claude: dialects.claude,
  codex: dialects.codex,
  pi: { file: ".pi/agent/settings.json", text: '{\r\n  "packages": ["npm:x"]\r\n}' },
};

for (const [fault, getPrefix] of Object.entries(faults)) {
  for (const [agent, { file, text, expected }] of Object.entries(interruptedAgents)) {
    // Only a rename and a write depend on the syntax of the file.
    if (agent !== "claude" && !/rename|disk/.test(fault)) continue;
    test(`${agent}: ${fault} loses nothing, and a rerun finishes the job`, (t) => {
      const home = createHome(t, { [file]: text });
      home.runSetup(agent, "--import");
      const importedText = home.readSettings();
      home.runSetup(agent, "--undo");
      let failureCount = 0;

      function interruptAndRerun(option, step) {
        const command = [...getPrefix(step), binary, "setup", agent, option];
        const { status, error } = home.spawnProgram(command, { ASAN_OPTIONS: "detect_leaks=0" });
        assert.ifError(error);
        if (home.readSettings() !== text) {
          assert.equal(home.readSettings(), importedText);
          if (expected) {
            assert.deepEqual(home.readImportedServers(), { a: expected });
            assert.equal(home.findFiles("*/user/origin.json").length, 1);
          }
        }
        home.runSetup(agent, option);
        return status !== 0;
      }

      for (let step = 1, hasFailed = true; hasFailed; step++) {
        hasFailed = interruptAndRerun("--import", step);
        assert.equal(home.readSettings(), importedText);
        hasFailed = interruptAndRerun("--undo", step) || hasFailed;
        assert.deepEqual([home.readSettings(), home.findFiles("*/*")], [text, []]);
        failureCount += hasFailed;
      }
      assert.ok(failureCount > 0);
    });
  }
}
