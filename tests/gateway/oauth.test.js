// OAuth against a real authorization server, whose refresh tokens are valid once.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  globSync,
  readdirSync,
  readFileSync,
  statSync,
  watch,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { binary, runCell, waitUntil, writeFiles } from "../support/harness.js";
import { startProtectedServer } from "./oauth-provider.js";
import { authorize, logIn, startLogin } from "./oauth-user.js";
import { openGateway, openShell } from "./support.js";

const LOGIN_REMEDY = /requires a login.*`toolcrib server login up\b/;

const findStoreFile = ({ agentDir }) =>
  globSync(join(agentDir, "toolcrib-oauth/*/credentials.json"))[0];
const readStore = (workspace) => JSON.parse(readFileSync(findStoreFile(workspace), "utf8"));
const countRefreshes = ({ grants }) => grants.filter(({ type }) => type === "refresh_token").length;

/** Invalidates the access token at the provider only, so that the client learns it from a 401. */
async function invalidateAccessToken({ provider, grants }) {
  await (await provider.AccessToken.find(grants.at(-1).access_token))?.destroy();
}

async function logInOrFail(workspace) {
  const result = await logIn(workspace, "up");
  assert.equal(result.code, 0, result.stderr);
  return result;
}

async function openLoggedInShell(t) {
  const server = await startProtectedServer(t);
  const shell = openShell(t, { up: { url: server.url } });
  await logInOrFail(shell);
  return { server, shell, callTool: () => shell.runCommand(["call", "mcp__up__read"]) };
}

test("a running gateway follows login, expiry, step-up and logout", async (t) => {
  const server = await startProtectedServer(t);
  const crib = await openGateway(t, { up: { url: server.url } });
  const searchNames = async () => (await crib.search("read")).map(({ name }) => name);
  const callTool = (name) => crib.getErrorMessage(`tools.mcp__up__${name}({})`);

  assert.deepEqual(await searchNames(), []);
  assert.match(crib.problems.join("\n"), /HTTP 401: {"error":"invalid_token"}/);
  assert.match(crib.problems.join("\n"), LOGIN_REMEDY);
  assert.match((await logInOrFail(crib)).stdout, /Logged in to "up", which has 2 tools/);
  assert.ok((await searchNames()).includes("mcp__up__read"));
  assert.equal(await callTool("read"), "no error");

  server.acceptedMethods.length = 0;
  await invalidateAccessToken(server);
  const calls = "Promise.all([1, 2, 3].map(() => tools.mcp__up__read({})))";
  assert.equal(await crib.getErrorMessage(calls), "no error");
  assert.equal(countRefreshes(server), 1);
  assert.deepEqual(server.acceptedMethods, Array(3).fill("tools/call"));

  assert.match(await callTool("write"), /login with more permissions.*`toolcrib server login up/);
  const { url } = await logInOrFail(crib);
  assert.equal(new URL(url).searchParams.get("scope"), "read offline_access write");
  assert.equal(await callTool("write"), "no error");
  assert.equal(await callTool("read"), "no error");

  const { refresh_token } = readStore(crib);
  const { runCommand } = openShell(t, {});
  const logOut = () => runCommand(["--agent-dir", crib.agentDir, "server", "logout", "up"]);
  assert.deepEqual(await logOut(), { code: 0, stdout: 'Logged out of "up".\n', stderr: "" });
  assert.equal(findStoreFile(crib), undefined);
  assert.equal(await server.provider.RefreshToken.find(refresh_token), undefined);
  assert.match(await callTool("read"), LOGIN_REMEDY);
  assert.match((await logOut()).stdout, /not logged in/);
  assert.deepEqual(server.grantErrors, []);
});

test("server remove deletes and revokes the tokens", async (t) => {
  const { server, shell } = await openLoggedInShell(t);
  const { refresh_token } = readStore(shell);
  const { code, stderr } = await shell.runCommand(["server", "remove", "up"]);
  assert.deepEqual([code, stderr], [0, ""]);
  assert.equal(findStoreFile(shell), undefined);
  assert.equal(await server.provider.RefreshToken.find(refresh_token), undefined);

  shell.setServers({ up: { url: "${ABSENT_URL}" } });
  const result = await shell.runCommand(["server", "remove", "up"]);
  assert.equal(result.code, 0);
  assert.match(result.stderr, /any tokens of "up" remain.*ABSENT_URL/);
});

test("eight processes with one expired token make one refresh", async (t) => {
  const { server, shell, callTool } = await openLoggedInShell(t);
  server.tokenLifetimeSeconds = 2;
  await logInOrFail(shell);
  assert.equal(server.registrationCount, 1);
  server.tokenLifetimeSeconds = 3600;
  await sleep(readStore(shell).expires_at_ms - Date.now());

  // The delay lets the other processes reach the lock.
  const refreshCount = countRefreshes(server);
  server.onTokenRequest = () => sleep(1000);
  for (const { code, stderr } of await Promise.all(Array.from({ length: 8 }, callTool))) {
    assert.equal(code, 0, stderr);
  }
  assert.equal(countRefreshes(server), refreshCount + 1);
  assert.deepEqual(server.grantErrors, []);
});

test("a refresh does not block the loop, and is saved if the gateway exits", async (t) => {
  const server = await startProtectedServer(t);
  const crib = await openGateway(t, { up: { url: server.url } });
  await logInOrFail(crib);
  assert.equal(await crib.getErrorMessage("tools.mcp__up__read({})"), "no error");
  await invalidateAccessToken(server);

  const [requested, released] = [Promise.withResolvers(), Promise.withResolvers()];
  server.onTokenRequest = () => {
    requested.resolve();
    return released.promise;
  };
  crib.exec("await tools.mcp__up__read({})").catch(() => {});
  await requested.promise;
  assert.equal(await runCell(crib, "text(1 + 1)"), "2");
  const closed = crib.close();
  await sleep(200);
  released.resolve();
  await closed;
  await waitUntil(() => readStore(crib).refresh_token === server.grants[1]?.refresh_token);
});

test("SIGKILL during a refresh leaves a readable store and no lock", async (t) => {
  const { server, shell, callTool } = await openLoggedInShell(t);
  const directory = dirname(findStoreFile(shell));
  const killPoints = [
    (kill) => {
      server.onTokenRequest = kill;
    },
    (kill) => server.provider.once("grant.success", kill),
    ...[1, 2, 3, 4].map((eventCount) => (kill, signal) => {
      let remainingCount = eventCount;
      watch(directory, { signal }, () => --remainingCount === 0 && kill());
    }),
  ];
  for (const arm of killPoints) {
    await invalidateAccessToken(server);
    const abortController = new AbortController();
    const child = spawn(binary, ["--agent-dir", shell.agentDir, "call", "mcp__up__read"]);
    arm(() => child.kill("SIGKILL"), abortController.signal);
    await once(child, "exit");
    abortController.abort();
    server.onTokenRequest = undefined;

    const { refresh_token } = readStore(shell);
    assert.ok(server.grants.some((grant) => grant.refresh_token === refresh_token));

    // A token that the provider rotated before the client could save it is lost.
    const { code, stderr } = await callTool();
    if (code === 0) continue;
    assert.match(stderr, LOGIN_REMEDY);
    await logInOrFail(shell);
  }
  await shell.runCommand(["server", "logout", "up"]);
  assert.deepEqual(readdirSync(directory), []);
});

test("a failed refresh keeps the tokens, unless the grant is invalid", async (t) => {
  const { server, shell, callTool } = await openLoggedInShell(t);
  await invalidateAccessToken(server);
  server.onTokenRequest = (response) => response.writeHead(503).end();
  assert.match((await callTool()).stderr, /could not be refreshed.*HTTP 503.*did not run/);
  server.onTokenRequest = undefined;
  assert.equal((await callTool()).code, 0);

  await invalidateAccessToken(server);
  await (await server.provider.RefreshToken.find(readStore(shell).refresh_token)).destroy();
  for (const _ of ["refused", "removed"]) assert.match((await callTool()).stderr, LOGIN_REMEDY);
  assert.deepEqual(server.grantErrors, ["invalid_grant"]);
});

test("tokens are private, redacted, and bound to the server's name and URL", async (t) => {
  const { server, shell, callTool } = await openLoggedInShell(t);
  const path = findStoreFile(shell);
  const modes = [path, dirname(path)].map((each) => statSync(each).mode & 0o777);
  assert.deepEqual(modes, [0o600, 0o700]);
  assert.equal(readStore(shell).version, 1);

  await invalidateAccessToken(server);
  const { stdout } = await callTool();
  assert.match(stdout, /accepted Bearer /);
  assert.ok(!stdout.includes(readStore(shell).access_token), stdout);

  const crib = await openGateway(t, {}, { agentDir: shell.agentDir });
  for (const _ of ["stored", "refreshed by another process"]) {
    const output = await runCell(crib, `text("${readStore(shell).refresh_token}")`);
    assert.equal(output, "[redacted by toolcrib]");
    await invalidateAccessToken(server);
    await callTool();
  }

  shell.setServers({ other: { url: server.url }, up: { url: `${server.url}?tenant=2` } });
  const { stderr } = await shell.runCommand(["list"]);
  assert.match(stderr, LOGIN_REMEDY);
  assert.match(stderr, /`toolcrib server login other`/);

  shell.setServers({ up: { url: server.url } });
  for (const text of ["", '{"version":', JSON.stringify({ ...readStore(shell), version: 2 })]) {
    writeFileSync(path, text);
    assert.match((await callTool()).stderr, LOGIN_REMEDY);
  }
});

test("a configured client logs in by a pasted redirect, and through the browser", async (t) => {
  const secret = "s3cret: with+symbols&more";
  const server = await startProtectedServer(t, {
    clients: [
      {
        client_id: "mine",
        client_secret: secret,
        application_type: "native",
        grant_types: ["authorization_code", "refresh_token"],
        redirect_uris: ["http://localhost/done"],
      },
    ],
  });
  const oauth = {
    clientId: "mine",
    clientSecret: `!echo '${secret}'`,
    callbackUrl: "http://localhost/done",
  };
  const shell = openShell(t, { up: { url: server.url, oauth } });
  writeFiles(shell.dir, { browser: '#!/bin/sh\nprintf %s "$1" >"$0.new" && mv "$0.new" "$0.url"' });
  const env = { BROWSER: join(shell.dir, "browser") };

  const pasted = await startLogin(shell, ["up", "--no-browser"], env);
  pasted.writeStdin(`\n  ${await authorize(pasted.url)}#_=_ \r\n`);
  assert.equal((await pasted.result).code, 0);
  assert.ok(!existsSync(`${env.BROWSER}.url`));

  const opened = await startLogin(shell, ["up"], env);
  await waitUntil(() => existsSync(`${env.BROWSER}.url`));
  const page = await fetch(await authorize(readFileSync(`${env.BROWSER}.url`, "utf8")));
  assert.match(await page.text(), /You can close this page/);
  assert.equal((await opened.result).code, 0);

  await invalidateAccessToken(server);
  assert.equal((await shell.runCommand(["call", "mcp__up__read"])).code, 0);
  assert.deepEqual([server.registrationCount, countRefreshes(server)], [0, 1]);
  assert.equal(readStore(shell).client_secret, undefined);
});

test("logout deletes and revokes the tokens of a disabled entry", async (t) => {
  const { server, shell } = await openLoggedInShell(t);
  const { refresh_token } = readStore(shell);
  shell.setServers({ up: { url: server.url, enabled: false } });

  const result = await shell.runCommand(["server", "logout", "up"]);
  assert.deepEqual(result, { code: 0, stdout: 'Logged out of "up".\n', stderr: "" });
  assert.equal(findStoreFile(shell), undefined);
  assert.equal(await server.provider.RefreshToken.find(refresh_token), undefined);
});
