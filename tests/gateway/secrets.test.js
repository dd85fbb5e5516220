// Credentials reach their server, and no message, log or cache.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { createReferenceServerEntry } from "../server/support.js";
import { createWorkspace } from "../support/harness.js";
import { CONNECTION_MODES, cacheDir, openGateway, openShell, startServer } from "./support.js";

const SECRET = "sk-live-0123456789abcdef";
const PLACEHOLDER = "[redacted by toolcrib]";

for (const { name, ...variant } of CONNECTION_MODES) {
  test(`${name}: a token that the server echoes is redacted`, async (t) => {
    const entry = { env: { API_KEY: "${KEY}" }, headers: { Authorization: "!echo Bearer $KEY" } };
    const { runCommand, dir } = openShell(t, { up: await startServer(t, { ...variant, entry }) });
    const env = { KEY: SECRET, TOOLCRIB_LOG: join(dir, "trace"), TOOLCRIB_LOG_DATA: "1" };
    const { stdout, stderr } = await runCommand(
      [
        "exec",
        "-e",
        `text(await describeTool("mcp__up__echo"));
        await tools.mcp__up__fail_with_credentials({ how: "result" }).catch((error) => text(error.result));
        await tools.mcp__up__fail_with_credentials({}).catch((error) => text([error.message, error.data]));
        text(await tools.mcp__up__get_process_info({}));
        await tools.mcp__up__crash({})`,
      ],
      env,
    );
    assert.ok(stdout.split(PLACEHOLDER).length > 5, stdout);
    assert.match(stderr, /may have run/);

    const files = [env.TOOLCRIB_LOG, ...readdirSync(cacheDir).map((file) => join(cacheDir, file))];
    for (const text of [stdout, stderr, ...files.map((file) => readFileSync(file, "utf8"))]) {
      assert.ok(!text.includes(SECRET), text);
    }
  });
}

test("only the tokens in a server's environment are redacted from a result", async (t) => {
  const tokens = {
    API_TOKEN: "short-one",
    SERVICE_KEY: "0123456789abcdef0",
    GITHUB_TOKEN_2: "ghp_0123456789abcdefgh",
    DB_PASSWORD: 'pa"ss\\wo\trd-é',
  };
  const nonSecrets = {
    SORT_KEY: "last_modified_date",
    PROJECT_KEY: "ENG-2024",
    PGPASSWORD: "postgres",
    SSH_KEY: "~/.ssh/id_ed25519_work",
    GOOGLE_APPLICATION_CREDENTIALS: process.execPath,
    TOKEN_FILE: "secrets/2024/token.txt",
  };
  const id = "123e4567-e89b-12d3-a456-426614174000";
  const everything = createReferenceServerEntry("everything", [], {
    ...tokens,
    ...nonSecrets,
    TENANT: "${ID}",
    COMMIT: `!echo ${id}`,
    DATABASE_URL: "postgres://ann:p%40ssw0rd@db/app",
    HEADERS: '{"Authorization": "Bearer ntn_abcdefgh"}',
  });
  const { runCommand } = openShell(t, { everything });
  const { stdout } = await runCommand(["call", "mcp__everything__get_env"], {
    ID: id,
    OUR_KEY: SECRET,
  });
  const actual = JSON.parse(JSON.parse(stdout).content[0].text);
  for (const [name, value] of Object.entries({
    ...Object.fromEntries([...Object.keys(tokens), "OUR_KEY"].map((name) => [name, PLACEHOLDER])),
    ...nonSecrets,
    TENANT: id,
    COMMIT: id,
    DATABASE_URL: `postgres://ann:${PLACEHOLDER}@db/app`,
    HEADERS: `{"Authorization": "Bearer ${PLACEHOLDER}"}`,
  })) {
    assert.equal(actual[name], value, name);
  }
});

test("a token is found however it is escaped, and a call with the placeholder is rejected", async (t) => {
  const up = await startServer(t, { entry: { env: { API_KEY: "+ab/cd&0123456789=" } } });
  const crib = await openGateway(t, { up });
  const redactText = (text) =>
    crib.getResultText(`tools.mcp__up__return_unescaped(${JSON.stringify({ text })})`);
  for (const encoding of [
    "+ab/cd&0123456789=",
    String.raw`\u002Bab\/cd\u00260123456789\u003d`,
    String.raw`\\u002bab\\\/cd&0123456789=`,
    "%2Bab%2Fcd%260123456789%3D",
  ]) {
    assert.equal(await redactText(`<${encoding}|${encoding}>`), `<${PLACEHOLDER}|${PLACEHOLDER}>`);
  }
  assert.equal(await redactText("+ab/cd&0123456789"), "+ab/cd&0123456789");

  const calls = up.getEvents("call").length;
  assert.match(
    await crib.getErrorMessage(`tools.mcp__up__echo({ text: "KEY=${PLACEHOLDER}" })`),
    /did not run/,
  );
  assert.equal(up.getEvents("call").length, calls);
});

const encodeBase64 = (text, alphabet = "base64") => Buffer.from(text).toString(alphabet);

test("a token is found inside Base64, wherever it starts and in either alphabet", async (t) => {
  const token = "k???>>>~~~0123456789";
  const up = await startServer(t, { entry: { env: { API_KEY: token } } });
  const crib = await openGateway(t, { up });
  const redactText = (text) =>
    crib.getResultText(`tools.mcp__up__return_unescaped(${JSON.stringify({ text })})`);
  for (const user of ["", "a:", "bo:", "ann:"]) {
    for (const after of ["", "\n", " and more"]) {
      const plain = encodeBase64(user + token + after);
      const url = encodeBase64(user + token + after, "base64url");
      for (const encoding of [
        plain,
        url,
        encodeURIComponent(plain),
        plain.replaceAll("/", "\\/"),
      ]) {
        const [head, tail] = (await redactText(encoding)).split(PLACEHOLDER);
        assert.ok(head.length <= Math.ceil((user.length * 4) / 3), encoding);
        assert.ok(decodeURIComponent(tail).length <= encodeBase64(after).length + 4, encoding);
      }
    }
  }
  const other = encodeBase64("ann:k???>>>~~~9876543210");
  assert.equal(await redactText(other), other);
});

test("a token is found inside Base64 wherever a line ends", async (t) => {
  const tokens = ["k???>>>~~~0123456789", `ghp_${"0aZ9".repeat(30)}`];
  const env = { API_KEY: tokens[0], API_TOKEN: tokens[1] };
  const crib = await openGateway(t, { up: await startServer(t, { entry: { env } }) });
  for (const [width, ending] of [
    [60, "\n"],
    [76, "\r\n"],
    [64, "\n    "],
    [60, "\\n"],
    [72, " \r\n\t"],
    [76, "%0D%0A"],
  ]) {
    const encodeWrapped = (text) =>
      encodeBase64(text)
        .match(RegExp(`.{1,${width}}`, "g"))
        .join(ending);
    const prefixes = Array.from({ length: 60 }, (_, length) => ".".repeat(length));
    const text = tokens
      .flatMap((token) => prefixes.map((prefix) => encodeWrapped(prefix + token)))
      .join("|");
    const inJson = JSON.stringify(text).slice(1, -1);
    const output = await crib.getResultText(
      `tools.mcp__up__return_unescaped(${JSON.stringify({ text: inJson })})`,
    );
    assert.deepEqual(
      output.split("|").filter((part) => !part.includes(PLACEHOLDER)),
      [],
    );
  }
});

test("a secret with a run of backslashes is hidden", async (t) => {
  const secret = String.raw`ab\\cd\99-0123456789`;
  const up = await startServer(t, { entry: { env: { API_KEY: secret } } });
  const crib = await openGateway(t, { up });
  const text = JSON.stringify(`<${secret}>`).slice(1, -1);
  assert.equal(
    await crib.getResultText(`tools.mcp__up__return_unescaped(${JSON.stringify({ text })})`),
    `<${PLACEHOLDER}>`,
  );
});

test("a Basic login is hidden both as it is sent and decoded", async (t) => {
  const env = {
    HEADERS: `{"Authorization": "Basic ${encodeBase64("ann:open-sesame")}"}`,
    BILLING: `Basic ${encodeBase64("sk_test_4eC39:")}`,
    SITE: "https://bob%40home:letmein@example.com/",
    PLAN: "Basic subscription-2024",
  };
  const crib = await openGateway(t, { up: await startServer(t, { entry: { env } }) });
  const redactText = (text) =>
    crib.getResultText(`tools.mcp__up__return_unescaped(${JSON.stringify({ text })})`);
  for (const text of [
    encodeBase64("ann:open-sesame"),
    "open-sesame",
    "sk_test_4eC39",
    encodeBase64("bob@home:letmein"),
  ]) {
    assert.equal(await redactText(text), PLACEHOLDER, text);
  }
  assert.equal(await redactText("ann has subscription-2024"), "ann has subscription-2024");
});

test("an authentication failure names its cause and remedy", async (t) => {
  const { entry } = await startServer(t, { transport: "http", token: "right" });
  const { runCommand } = openShell(t, {
    oauth: { url: `${entry.url}?api_key=${SECRET}`, oauth: { clientId: "c" } },
    stale: { ...entry, headers: { Authorization: `Bearer ${SECRET}` } },
    broken: { ...entry, headers: { Authorization: `Bearer ${SECRET}\r\nX-More: 1` } },
  });
  const { stderr } = await runCommand(["list"]);
  assert.match(stderr, /"oauth".*requires a login.*`toolcrib server login oauth`/);
  assert.match(stderr, /"stale".*rejected the Authorization header/);
  assert.match(stderr, /"broken".*a value of one line/);
  assert.ok(!stderr.includes(SECRET), stderr);
});

test("an expired token is fetched again for the next call", async (t) => {
  const tokenFile = join(createWorkspace(t).dir, "token");
  const entry = { headers: { Authorization: `!echo Bearer $(cat '${tokenFile}')` } };
  const up = await startServer(t, { transport: "http", tokenFile, entry });
  writeFileSync(tokenFile, "first");
  const crib = await openGateway(t, { up });
  assert.equal(await crib.getResultText("tools.mcp__up__echo({})"), "echoed");
  writeFileSync(tokenFile, "second");
  assert.match(
    await crib.getErrorMessage("tools.mcp__up__echo({})"),
    /rejected the Authorization header/,
  );
  assert.equal(await crib.getResultText("tools.mcp__up__echo({})"), "echoed");
});

test("a redirect carries no token to another origin", async (t) => {
  const other = await startServer(t, { transport: "http" });
  const redirector = createServer((_, out) =>
    out.writeHead(307, { location: other.entry.url }).end(),
  );
  await once(redirector.listen(0, "127.0.0.1"), "listening");
  t.after(() => redirector.close());
  const url = `http://127.0.0.1:${redirector.address().port}/mcp`;
  const { runCommand } = openShell(t, { up: { url, headers: { "X-Key": SECRET } } });
  assert.match((await runCommand(["list"])).stderr, /HTTP 307/);
  assert.deepEqual([other.getEvents("server/discover"), other.getEvents("initialize")], [[], []]);
});
