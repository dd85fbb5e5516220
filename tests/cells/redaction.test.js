// Cells and tools get unredacted bytes, and no text that leaves toolcrib shows a secret.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { LONG_YIELD_PRAGMA, openGateway, openShell, startServer } from "../gateway/support.js";
import {
  connect,
  createFixture,
  createReferenceServerEntry,
  createUpstreamEntry,
  fillCache,
  getResultText,
  LEGACY,
  TOKEN,
} from "../server/support.js";
import {
  defineShellTool,
  getContentText,
  getOutputText,
  openCrib,
  runCell,
  writeFiles,
} from "../support/harness.js";

const SECRET = "sk-Zq81xKv7Lm3Tw9Rb5Nc2Hd6Jf4";
const REDACTION_MARKER = "[redacted by toolcrib]";
const ENV_FILE = `MODE=dev\r\nAPI_TOKEN=${SECRET}\nNAME=é\n`;
process.env.API_TOKEN = SECRET;
process.env.POSTGRES_PASSWORD = "my_project";

const COMMANDS = {
  "dynamic-tools/sh.toml": defineShellTool('eval "$1"'),
  "dynamic-tools/save.toml": defineShellTool("cat > output", 'input = "stdin"'),
};

/** Asserts that `text` contains no `length` consecutive characters of SECRET. */
function assertNoFragment(text, length = 5) {
  for (let index = 0; index + length <= SECRET.length; index++) {
    assert.ok(!text.includes(SECRET.slice(index, index + length)), text);
  }
}

test("read, edit and write keep a secret through each pair of sources", async (t) => {
  const crib = await openGateway(
    t,
    { files: createReferenceServerEntry("filesystem", ["."]) },
    {
      agentFiles: COMMANDS,
      projectFiles: { ".env": ENV_FILE, "my_project/a.txt": "" },
      tools: {
        read: () => readFileSync(join(crib.cwd, ".env"), "utf8"),
        write: (content) => writeFileSync(join(crib.cwd, "output"), content),
      },
    },
  );
  const readers = [
    '(await tools.sh("cat .env")) + "\\n"',
    '(await tools.mcp__files__read_text_file({ path: ".env" })).content[0].text',
    "await tools.read()",
  ];
  const writers = [
    "tools.save(content)",
    'tools.mcp__files__write_file({ path: "output", content })',
    "tools.write(content)",
  ];
  for (const writer of writers) {
    const message = await crib.getErrorMessage(
      `((content) => ${writer})("API_TOKEN=${REDACTION_MARKER}")`,
    );
    assert.match(message, /did not run/);
    assert.ok(!existsSync(join(crib.cwd, "output")));
  }
  for (const [index, [reader, writer]] of readers
    .flatMap((reader) => writers.map((writer) => [reader, writer]))
    .entries()) {
    const code = `const content = (${reader}).replace("dev", "${index}"); await ${writer}; text(content)`;
    const expected = ENV_FILE.replace("dev", index);
    assert.equal(
      await runCell(crib, LONG_YIELD_PRAGMA + code),
      expected.replace(SECRET, REDACTION_MARKER),
    );
    assert.equal(readFileSync(join(crib.cwd, "output"), "utf8"), expected);
  }

  await runCell(crib, `${LONG_YIELD_PRAGMA}await tools.save((await recall()).output)`);
  assert.equal(readFileSync(join(crib.cwd, "output"), "utf8"), ENV_FILE.replace("dev", 8));

  const listing = await crib.evaluate(`(async () => {
    const list = async (path) => (await tools.mcp__files__list_directory({ path })).content[0].text;
    return list((await list(".")).match(/\\[DIR\\] (.*)/)[1]);
  })()`);
  assert.equal(listing, "[FILE] a.txt");
});

test("no budget, preview or excerpt exposes part of a secret", async (t) => {
  const crib = await openCrib(t, {
    agentFiles: COMMANDS,
    tools: { getSecret: () => SECRET, echo: (input) => input },
  });
  for (let shift = 0; shift < SECRET.length; shift += 5) {
    const prefix = `// @exec: {"max_output_tokens": 1000}
      const padding = ".".repeat(${shift}), secret = await tools.getSecret();
      const long = padding + secret.repeat(200) + padding;`;
    for (const code of [
      "text(long + long)",
      "notify(long + long)",
      "throw new Error(long + long)",
      "await tools.echo(long); null.x",
      "await tools.sh('printf %s ' + long + ' >&2; echo done')",
      "await tools.sh('printf %s ' + long + ' >&2; exit 1')",
      "await tools.sh('printf %s ' + long + '; exit 1')",
    ]) {
      assertNoFragment(getContentText(await crib.exec(prefix + code)));
    }
  }
});

test("max_output_bytes leaves no prefix of a secret", async (t) => {
  const definition = defineShellTool('printf "%s$API_TOKEN" "$1"', "max_output_bytes = 1024");
  const crib = await openCrib(t, { agentFiles: { "dynamic-tools/limited.toml": definition } });
  for (const keptLength of [5, 7, 12, SECRET.length - 1]) {
    const call = `await tools.limited(".".repeat(${1024 - keptLength}))`;
    for (const code of [call, `${call}.catch((error) => text({ stdout: error.stdout }))`]) {
      const reply = getContentText(await crib.exec(code));
      assert.match(reply, /\.{100}/);
      assertNoFragment(reply);
    }
  }
});

test("a secret is found across items and replies", async (t) => {
  const crib = await openCrib(t, { tools: { getSecret: () => SECRET } });
  const prefix = "const secret = await tools.getSecret();";
  for (const chunkLength of [1, 4, 15]) {
    const code = `for (const chunk of secret.match(/.{1,${chunkLength}}/g)) text(chunk)`;
    assert.deepEqual(
      new Set((await runCell(crib, prefix + code)).split("\n")),
      new Set([REDACTION_MARKER]),
    );
  }

  const first = await crib.exec(`${prefix} text("a=" + secret.slice(0, -6)); yield_control();
    await new Promise((resolve) => setTimeout(resolve, 100)); text(secret.slice(-6) + ";")`);
  assert.equal(getOutputText(first), `a=${REDACTION_MARKER}`);
  assert.equal(getOutputText(await crib.wait(first.cellId)), `${REDACTION_MARKER};`);
});

test("notifications, approval prompts and search results are redacted", async (t) => {
  const events = [];
  const crib = await openCrib(t, {
    agentFiles: {
      "dynamic-tools/deploy.toml": defineShellTool(
        "true",
        `ask = true\ndescription = "Uses ${SECRET}"`,
      ),
    },
    tools: { getSecret: () => SECRET },
    onAsk: ({ message, input }) => events.push({ message, input }) > 0,
  });
  await runCell(
    crib,
    `const secret = await tools.getSecret(); notify(secret); await tools.deploy(secret.repeat(500))`,
    { onNotify: (text) => events.push(text) },
  );
  events.push(await crib.search("deploy"));
  assert.equal(events.length, 3);
  for (const event of events.map((each) => JSON.stringify(each))) {
    assert.ok(event.includes(REDACTION_MARKER), event);
    assertNoFragment(event);
  }
});

test("the command line and the trace are redacted", async (t) => {
  const { runCommand, dir, agentDir } = openShell(t, {}, COMMANDS);
  const description = `description = "${".".repeat(93)}${SECRET}"`;
  writeFiles(agentDir, { "dynamic-tools/deploy.toml": defineShellTool("true", description) });
  const env = { TOOLCRIB_LOG: join(dir, "trace"), TOOLCRIB_LOG_DATA: "1" };
  const code = `const secret = await tools.sh("echo $API_TOKEN");
    text(secret); notify(secret); text(secret.slice(0, 14)); text(secret.slice(14)); throw secret`;
  for (const args of [
    ["call", "sh", "echo $API_TOKEN"],
    ["call", "--json", "sh", "echo $API_TOKEN"],
    ["call", "sh", `echo ${SECRET} >&2; false`],
    ["exec", "-e", code],
    ["exec", "--json", "-e", code],
    ["list"],
    ["list", "--json"],
    ["describe", "--json", "deploy"],
    ["search", "deploy"],
    ["search", "--json", "deploy"],
  ]) {
    const { stdout, stderr } = await runCommand(args, env);
    assert.match(stdout + stderr, /\[red|deploy/);
    assertNoFragment(stdout + stderr);
  }
  const trace = readFileSync(env.TOOLCRIB_LOG, "utf8");
  assert.equal(JSON.parse(trace.split("\n")[0]).result, REDACTION_MARKER);
  assertNoFragment(trace);
});

test("--direct redacts results and errors, and rejects the redaction marker", async (t) => {
  const place = createFixture(t, {
    servers: { files: createReferenceServerEntry("filesystem", ["."], { API_KEY: SECRET }) },
  });
  writeFiles(place.cwd, { ".env": ENV_FILE });
  fillCache(place);
  const { call } = await connect(place, {
    era: LEGACY,
    transport: "stdio",
    args: ["--direct", "*"],
  });
  const { content } = (await call("read_text_file", { path: ".env" })).structuredContent;
  assert.equal(content, ENV_FILE.replace(SECRET, REDACTION_MARKER));
  assertNoFragment(JSON.stringify(await call("read_text_file", { path: SECRET })));
  assert.equal((await call("write_file", { path: ".env", content })).isError, true);
  assert.equal(place.read(".env"), ENV_FILE);
});

test("a form response that contains the redaction marker does not reach the server", async (t) => {
  const { exec } = await connect(createFixture(t, { servers: { up: createUpstreamEntry() } }), {
    era: LEGACY,
    transport: "stdio",
    onElicit: () => ({ action: "accept", content: { username: REDACTION_MARKER, email: "a@b" } }),
  });
  const reply = getResultText(
    await exec(`${LONG_YIELD_PRAGMA}text(await tools.mcp__up__test_elicitation({}))`),
  );
  assert.match(reply, /cancel/);
  assert.ok(!reply.includes(REDACTION_MARKER), reply);
});

test("the bearer tokens of HTTP clients are redacted", async (t) => {
  const place = createFixture(t, { files: COMMANDS });
  writeFiles(place.cwd, { tokens: TOKEN });
  const { exec } = await connect(place, { era: LEGACY, transport: "http" });
  const reply = getResultText(await exec(`${LONG_YIELD_PRAGMA}text(await tools.sh("cat tokens"))`));
  assert.equal(reply, `Script completed\n${REDACTION_MARKER}`);
});

test("the end of a server's stderr shows no part of a passphrase", async (t) => {
  const env = { PASSPHRASE: "correct horse battery staple" };
  const script = 'printf "%s %01480d" "$PASSPHRASE" 0 >&2; exit 1';
  const { runCommand } = openShell(t, { up: { command: "sh", args: ["-c", script], env } });
  const { stderr } = await runCommand(["list"]);
  assert.ok(stderr.includes(`stderr ends: …${REDACTION_MARKER} 000`), stderr);
});

test("credentials are recognized in URLs, connection strings and numbers", async (t) => {
  const cases = {
    MONGO_URL: ["mongodb://u:%@h1:1,h2:1/db", "Pw7kq2Lx9z"],
    HASH_URL: ["postgres://u:%@db/app", "ab#cd/ef?1234"],
    AT_URL: ["redis://:%@db:6379/0", "p@ssw0rd!x"],
    SERVICE_KEY: ["%", "/k9Zq81xKv7+Lm3Tw9Rb5Nc2=="],
    CONNECTION: ["Server=db;User Id=sa;Password=%;Encrypt=true", "Tr0ub 4dor&3"],
    ODBC: ["Driver={x};Pwd={%};", "semi;colon-1"],
    LIBPQ: ["host=db password=%  dbname=app", "hunter2-pq"],
    JDBC: ["jdbc:mysql://db/app?user=u&password=%&ssl=true", "jdbc-pw-77"],
    REMOTE: ["https://%@git.example.com/a.git", "glpat-Yx7Qw2Er5Ty8Ui1Op4"],
    GO_MYSQL: ["app:%@tcp(db:3306)/app", "go-p@ss-42"],
    ORACLE: ["jdbc:oracle:thin:scott/%@db:1521/app", "tiger-2027"],
    DB_CONNECT_STRING: ["scott/%@db:1521/app", "easy-connect-1"],
    ftp_proxy: ["user:%@proxy.example.com:3128", "proxy-pw-19"],
    CHAT_WEBHOOK_URL: ["https://hooks.example.com/services/T0/B0/%", "Xk29dLq0ZmB7vT4rYw81NcPe"],
    IMAGE: ["node:26-bookworm@sha256:0123456789abcdef"],
    BOT_TOKEN: ["%", "8123456789012345678"],
    REGISTRY: ["http://registry.example.com:4873/@scope/package"],
    GIT_REMOTE: ["ssh://git@git.example.com/a.git"],
    SIGNING_KEY: ["/etc/keys/absent-2024-01.pem"],
  };
  const fillTemplates = (replacement) =>
    Object.fromEntries(
      Object.entries(cases).map(([name, [template, secret]]) => [
        name,
        template.replace("%", replacement ?? secret),
      ]),
    );
  const { runCommand } = openShell(t, { up: await startServer(t) }, COMMANDS);
  const { stdout } = await runCommand(
    ["call", "sh", `printenv ${Object.keys(cases).join(" ")}`],
    fillTemplates(),
  );
  assert.deepEqual(stdout.trimEnd().split("\n"), Object.values(fillTemplates(REDACTION_MARKER)));

  const text = `"},{"type":"text","text":"","number":${cases.BOT_TOKEN[1]},"other":"`;
  const result = await runCommand(
    ["call", "mcp__up__return_unescaped", JSON.stringify({ text })],
    fillTemplates(),
  );
  assert.equal(JSON.parse(result.stdout).content[1].number, REDACTION_MARKER);
});

test("the secrets of a server that never starts are redacted too", async (t) => {
  const { runCommand, agentDir } = openShell(
    t,
    {
      off: { command: "true", enabled: false, args: ["--api-key", "argument-key-1"] },
      later: { command: "true", env: { A: "!echo a", API_KEY: "literal-key-2", B_TOKEN: "${B}" } },
    },
    COMMANDS,
  );
  const { stdout } = await runCommand(["call", "sh", `cat '${agentDir}/mcp.json'`]);
  const { off, later } = JSON.parse(stdout).mcpServers;
  assert.deepEqual(off.args, ["--api-key", REDACTION_MARKER]);
  assert.deepEqual(later.env, { A: "!echo a", API_KEY: REDACTION_MARKER, B_TOKEN: "${B}" });
});

test("a $ in a password gets a message without any part of it", async (t) => {
  const { runCommand } = openShell(t, {
    db: { command: "true", env: { DB_PASSWORD: "k7$Wq2xLm9Rt4Zp8" } },
  });
  for (const command of ["list", "doctor"]) {
    const { stdout, stderr } = await runCommand([command]);
    assert.match(stdout + stderr, /"DB_PASSWORD".*\$\$/);
    assert.doesNotMatch(stdout + stderr, /k7\$|Wq2x|Zp8/);
  }
});

test("a value that may be an id is redacted only where an error could quote it", async (t) => {
  const id = "123e4567-e89b-12d3-a456-426614174000";
  const up = await startServer(t, { entry: { env: { TENANT: `!echo ${id}` } } });
  const crib = await openGateway(t, { up }, { agentFiles: COMMANDS });
  assert.equal(await crib.getResultText(`tools.mcp__up__return_unescaped({ text: "${id}" })`), id);
  assert.equal(
    await crib.getErrorMessage(`tools.sh("echo ${id}; false")`),
    `sh exited with code 1: ${REDACTION_MARKER}`,
  );
  assert.ok(!(await runCell(crib, "text(await recall())")).includes(id));
});

test("a tool whose name contains a secret can be called", async (t) => {
  const up = await startServer(t, { tools: [{ name: "list_my_project" }] });
  const { runCommand } = openShell(t, { up });
  for (const _ of ["without a cache", "again"]) {
    assert.equal((await runCommand(["call", "mcp__up__list_my_project"])).code, 0);
  }
  assert.equal(up.getEvents("call").length, 2);
});
