// Real programs as tools: `input = "argv"`, `success_exit_codes`, `cwd`, `env` and `disable`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createWorkspace, getContentText, openCrib, runCli } from "../support/harness.js";
import { evaluateExpression, formatDefinition, openWithDefinitions } from "./support.js";

const PROJECT_FILES = {
  "a.txt": "one\ntwo\n",
  "b.txt": "one\n2\n",
  "sub/package.json": { name: "a b" },
};

/** Opens a client on a git repository, after `toolcrib new` with each of `commandLines`. */
async function openWithNewTools(t, ...commandLines) {
  const crib = await openCrib(t, { projectFiles: PROJECT_FILES });
  const script = `git init -q && for i in 1 2 3 4; do
    git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m "commit $i"; done`;
  execFileSync("sh", ["-c", script], { cwd: crib.cwd });
  for (const line of commandLines) {
    const { code, stderr } = await runCli(["new", ...line.split(" ")], crib);
    assert.deepEqual([code, stderr], [0, ""]);
  }
  return crib;
}

const getErrorMessage = async (crib, expression) =>
  (await evaluateExpression(crib, expression)).message;

test("git, jq, diff and rg work from what `toolcrib new --argv` writes", async (t) => {
  const names = ["git", "jq", "diff", "rg"];
  const crib = await openWithNewTools(t, ...names.map((name) => `${name} --argv -- ${name}`));
  const expectedLog = /^\w+ commit 4\n\w+ commit 3\n\w+ commit 2$/;

  for (const call of ['"log", "--oneline", "-3"', '["log", "--oneline", -3]'])
    assert.match(await evaluateExpression(crib, `tools.git(${call})`), expectedLog);
  const { stdout } = await runCli(["call", "git", "--", "log", "--oneline", "-3"], crib);
  assert.match(stdout.trimEnd(), expectedLog);

  const results = await evaluateExpression(
    crib,
    `Promise.all([
      tools.jq("-r", '.name + " $HOME"', "sub/package.json"),
      tools.diff("a.txt", "b.txt"),
      tools.diff("a.txt", "a.txt"),
      ...["two", "absent", "2"].map((word) => tools.rg("-n", word, ["a.txt", "b.txt"])),
      ...["two", "absent"].map(tools.rg),
    ])`,
  );
  assert.deepEqual(results, [
    "a b $HOME",
    "2c2\n< two\n---\n> 2",
    "",
    "a.txt:2:two",
    "",
    "b.txt:2:2",
    "a.txt:two",
    "",
  ]);
  assert.equal((await evaluateExpression(crib, 'tools.diff("a.txt", "absent")')).exitCode, 2);
});

test("each argument is passed unchanged, and one that cannot be is rejected", async (t) => {
  const crib = await openWithDefinitions(t, {
    "show.toml": formatDefinition({ command: "printf", args: ["<%s>"], input: "argv" }),
  });
  assert.equal(
    await evaluateExpression(crib, 'tools.show("", "a b", "*;$(x)", "é\\n", 1.5, true, undefined)'),
    "<><a b><*;$(x)><é\n><1.5><true>",
  );
  const expectedErrors = {
    '"a", undefined, "b"': /argument 2 is null or undefined/,
    '{ args: ["a"] }': /argument 1 is an object/,
    '"a", [["b"]]': /argument 2 is a nested array/,
    '"a", "b\\0"': /NUL character/,
    'Array(200_001).fill("")': /more than 200000 arguments/,
  };
  for (const [call, expected] of Object.entries(expectedErrors))
    assert.match(await getErrorMessage(crib, `tools.show(${call})`), expected);
});

test("with allow_options = false, every argument is checked", async (t) => {
  const formatGrepDefinition = (...args) =>
    formatDefinition({ command: "grep", args, input: "argv", allow_options: false });
  const crib = await openWithDefinitions(
    t,
    { "pattern.toml": formatGrepDefinition("-e"), "ended.toml": formatGrepDefinition("-h", "--") },
    { projectFiles: { "-r": "-x\n" } },
  );
  assert.equal(await evaluateExpression(crib, 'tools.pattern("-x", "./-r")'), "-x");
  assert.equal(await evaluateExpression(crib, 'tools.ended("-x", "-r", "-r")'), "-x\n-x");
  for (const call of ['"-x", "-r"', '"x", ...Array(50).fill("+a"), "-r"'])
    assert.match(await getErrorMessage(crib, `tools.pattern(${call})`), /an argument as an option/);
});

test("an error names the field that is its remedy", async (t) => {
  const crib = await openWithNewTools(t, "git -- git", "gitv --argv -- git", "fail -- false");
  writeFileSync(
    join(crib.agentDir, "dynamic-tools/grep.toml"),
    formatDefinition({ command: "grep", input: "argv" }),
  );
  const expectedErrors = {
    'git("log", "-3")': /takes one argument but got 2.*input = "argv" in git\.toml/,
    'git("log --oneline -3")': /one argument.*input = "argv" in \S+git\.toml/,
    'git(["log", "-3"])': /one argument.*input = "argv"/,
    'git("--version --build-options")': /as an option.*input = "argv"/,
    'gitv("log --oneline -3")': /one argument\. For several, call tools\.gitv\(/,
    'grep("absent", "a.txt")': /code 1\n.*success_exit_codes = \[0, 1\] in \S+grep\.toml/,
    "fail()": /^fail exited with code 1$/,
  };
  for (const [call, expected] of Object.entries(expectedErrors))
    assert.match(await getErrorMessage(crib, `tools.${call}`), expected);

  const { code, stderr } = await runCli(["call", "git", "log", "HEAD"], crib);
  assert.equal(code, 2);
  assert.match(stderr, /input = "argv"/);
});

test("cwd, env and success_exit_codes apply, from the flags of `toolcrib new`", async (t) => {
  const crib = await openWithNewTools(
    t,
    "where --cwd sub -- pwd",
    "variable --argv --env A=$$1=$HOME --env B= --success-exit-codes 0,1 -- printenv",
    "local --env PATH=bin:$PATH -- local-program",
  );
  execFileSync("sh", ["-c", "mkdir bin && ln -s /bin/echo bin/local-program"], { cwd: crib.cwd });
  assert.deepEqual(
    await evaluateExpression(
      crib,
      'Promise.all([tools.where(), tools.variable("B", "UNSET", "A"), tools.local("a  b")])',
    ),
    [join(crib.cwd, "sub"), `\n$1=${process.env.HOME}`, "a  b"],
  );

  const invalidFlags = ["--env A", "--success-exit-codes 0,256", "--cwd absent", "--argv --stdin"];
  for (const flags of invalidFlags)
    assert.equal(
      (await runCli(["new", "x", ...flags.split(" "), "--", "ls"], crib)).code,
      2,
      flags,
    );
});

test("an invalid field fails the call with its cause", async (t) => {
  const cases = [
    ["success_exit_codes = []", /:3: success_exit_codes must be a non-empty array/],
    ["success_exit_codes = [0, 256]", /integers from 0 to 255/],
    ["success_exit_codes = [1]", /code 0\n.*does not include 0/],
    ['env = ["A=1"]', /env must be a table/],
    ["env = { PORT = 80 }", /env\.PORT must be a string/],
    ["[env]\ntimeout_ms = 5", /move it above \[env\]/],
    ['env = { A = "${TOOLCRIB_UNSET}" }', /needs the environment variable TOOLCRIB_UNSET/],
    ['cwd = "absent"', /working directory \S+absent/],
  ];
  const base = formatDefinition({ command: "true" });
  const crib = await openWithDefinitions(
    t,
    Object.fromEntries(cases.map(([text], index) => [`t${index}.toml`, base + text])),
  );
  for (const [index, [, expected]] of cases.entries())
    assert.match(await getErrorMessage(crib, `tools.t${index}()`), expected);
});

test("a secret in env reaches the command and no reply, even before its tool has run", async (t) => {
  const secret = "c0rrect-h0rse-battery-9";
  const crib = await openWithDefinitions(t, {
    "variable.toml": `${formatDefinition({ command: "printenv" })}env = { API_TOKEN = "${secret}" }`,
    "invalid.toml": `unknown = 1\nenv = { DB_PASSWORD = "${secret.toUpperCase()}" }`,
    "cat.toml": formatDefinition({ command: "cat", input: "argv" }),
  });
  const paths = ["variable", "invalid"].map((name) =>
    join(crib.agentDir, `dynamic-tools/${name}.toml`),
  );
  const definition = getContentText(
    await crib.exec(`text(await tools.cat(${JSON.stringify(paths)}))`),
  );
  const output = getContentText(
    await crib.exec('const value = await tools.variable("API_TOKEN"); text(value, value.length)'),
  );
  assert.match(definition, /API_TOKEN.*DB_PASSWORD/s);
  assert.match(output, new RegExp(` ${secret.length}$`));
  assert.ok(!(definition + output).toLowerCase().includes(secret));
});

test("output that is not UTF-8 is reported once, with the tool and a remedy", async (t) => {
  const crib = await openWithNewTools(t, "cat -- cat");
  writeFileSync(join(crib.cwd, "latin1.txt"), Buffer.from("café\n", "latin1"));
  writeFileSync(join(crib.cwd, "utf8.txt"), "caf\uFFFD\n");
  const readFile = async (name) =>
    getContentText(await crib.exec(`for (const _ of [1, 2]) text(await tools.cat("${name}"))`));
  const warning = /The output of cat was not UTF-8.*iconv.*base64/;

  const reply = await readFile("latin1.txt");
  assert.equal(reply.split(warning).length, 2);
  assert.doesNotMatch(reply, /stderr/);
  assert.doesNotMatch(await readFile("utf8.txt"), warning);
  assert.match((await runCli(["call", "cat", "latin1.txt"], crib)).stderr, warning);
  assert.match(
    (await runCli(["exec", "-e", 'await tools.cat("latin1.txt")'], crib)).stderr,
    warning,
  );
});

test("a cell cannot write back text in which U+FFFD has replaced bytes", async (t) => {
  const crib = await openWithNewTools(t, "cat -- cat", "tee --stdin -- tee data.txt");
  const path = join(crib.cwd, "data.txt");
  const latin1 = Buffer.from("café 1", "latin1");
  const code = 'await tools.tee((await tools.cat("data.txt")).replace("1", "2"))';

  writeFileSync(path, latin1);
  assert.match((await crib.exec(code)).error, /tee did not run: .*U\+FFFD.* result of cat/);
  assert.deepEqual(readFileSync(path), latin1);

  await crib.exec('await tools.tee((await tools.cat("data.txt")).replace("\\uFFFD", "e"))');
  assert.equal(readFileSync(path, "utf8"), "cafe 1");

  writeFileSync(path, "caf\uFFFD 1");
  await crib.exec(code);
  assert.equal(readFileSync(path, "utf8"), "caf\uFFFD 2");
});

test("`toolcrib exec` prints an excerpt of a huge error", async (t) => {
  const code = 'throw new Error(`start ${"x".repeat(4e6)} end`)';
  const { stderr } = await runCli(["exec", "-e", code], createWorkspace(t));
  assert.match(stderr, /start x.*truncated.*x end/s);
  assert.ok(stderr.length < 25_000, `${stderr.length}`);
});

test("`toolcrib disable` loses no edit, and `enable` undoes it", async (t) => {
  const workspace = createWorkspace(t);
  const directory = join(workspace.agentDir, "dynamic-tools");
  const runCommandLine = (line) => runCli(line.split(" "), workspace);
  const runAndList = async (line) => {
    assert.equal((await runCommandLine(line)).code, 0, line);
    return readdirSync(directory);
  };

  await runCommandLine("enable sites");
  appendFileSync(join(directory, "sites.toml"), "# edited\n");
  assert.deepEqual(await runAndList("disable sites"), ["sites.toml.disabled"]);
  assert.equal((await runCommandLine("list --json")).stdout, "[]\n");
  assert.match((await runCommandLine("disable sites")).stderr, /already disabled/);
  assert.equal((await runAndList("enable sites")).length, 3);
  assert.match(readFileSync(join(directory, "sites.toml"), "utf8"), /# edited\n$/);

  await runCommandLine("new own -- echo first");
  await runCommandLine("disable own");
  assert.match((await runCommandLine("enable own --project")).stderr, /Omit --project/);
  await runCommandLine("new own -- echo second");
  assert.match((await runCommandLine("disable own")).stderr, /both .* exist/);
  assert.match((await runCommandLine("disable own --project")).stderr, /Omit --project/);
  assert.match((await runCommandLine("disable absent")).stderr, /\[policy\] deny/);
  assert.equal((await runCommandLine("disable ../settings")).code, 2);
});
