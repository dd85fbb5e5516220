// Invalid OAuth responses and settings, and the overrides, against a scripted server on loopback.
import assert from "node:assert/strict";
import { text as readText } from "node:stream/consumers";
import { test } from "node:test";
import { writeFiles } from "../support/harness.js";
import { listen } from "./oauth-provider.js";
import { logIn, startLogin } from "./oauth-user.js";
import { openShell } from "./support.js";

const RESOURCE_PATH = "/.well-known/oauth-protected-resource/mcp";
const METADATA_PATH = "/.well-known/oauth-authorization-server";

const redirectTo = (location) => (response) => response.writeHead(307, { location }).end();

/**
 * Serves an MCP server and its authorization server on one origin. Each of `routes` is a JSON body
 * or a handler, and may be changed. Only `tools/call` requires a token.
 */
async function startScriptedServer(t, entry = {}) {
  const requests = [];
  const origin = await listen(t, async (request, response) => {
    const { pathname: path, searchParams } = new URL(request.url, origin);
    const received = {
      path,
      searchParams,
      headers: request.headers,
      body: await readText(request),
    };
    requests.push(received);
    const route = routes[path];
    if (typeof route === "function") route(response, received);
    else response.writeHead(route ? 200 : 404).end(JSON.stringify(route));
  });
  const metadata = {
    issuer: origin,
    authorization_endpoint: `${origin}/authorize?tenant=1`,
    token_endpoint: `${origin}/token`,
    registration_endpoint: `${origin}/register`,
    revocation_endpoint: null,
    code_challenge_methods_supported: ["S256"],
  };
  const routes = {
    [RESOURCE_PATH]: { resource: `${origin}/mcp`, authorization_servers: [`${origin}/`] },
    [METADATA_PATH]: metadata,
    "/register": { client_id: "registered", client_secret: "" },
    "/token": { access_token: "scripted-token", refresh_token: null, expires_in: "3600" },
    "/authorize": (response, { searchParams }) =>
      redirectTo(
        `${searchParams.get("redirect_uri")}?code=code&state=${searchParams.get("state")}`,
      )(response),
    "/mcp": (response, { body, headers }) => {
      const { id, method } = JSON.parse(body);
      const tools = [{ name: "read", inputSchema: { type: "object" } }];
      const result = { supportedVersions: ["2026-07-28"], capabilities: { tools: {} }, tools };
      if (method === "tools/call" && !headers.authorization) response.writeHead(401).end();
      else response.end(JSON.stringify({ jsonrpc: "2.0", id, result }));
    },
  };
  const shell = openShell(t, { up: { url: `${origin}/mcp`, ...entry } });
  const setOAuth = (oauth) => shell.setServers({ up: { url: `${origin}/mcp`, oauth } });
  const findRequest = (path) => requests.findLast((request) => request.path === path);
  return { ...shell, origin, metadata, routes, setOAuth, findRequest };
}

async function assertLoginFails(server, message) {
  const { code, stderr } = await logIn(server, "up");
  assert.match(stderr, message);
  assert.equal(code, 1);
}

test("an invalid redirect is refused, whether it is received or pasted", async (t) => {
  const server = await startScriptedServer(t);
  server.metadata.authorization_response_iss_parameter_supported = true;
  const iss = `iss=${encodeURIComponent(server.origin)}`;
  for (const [query, message] of [
    [`code=c&state=other&${iss}`, /"state" is wrong/],
    [`code=c&state=STATE%00&${iss}`, /malformed/],
    [`code=c&state=other&state=STATE&${iss}`, /repeated parameter/],
    [`code=c&state=STATE&${iss}%2F`, /"iss" is different/],
    ["error=hidden&state=STATE", /"iss" is missing/],
    [`state=STATE&${iss}`, /has no "code"/],
  ]) {
    for (const isPasted of [false, true]) {
      const { url, result, writeStdin } = await startLogin(server, ["up", "--no-browser"]);
      const { redirect_uri, state } = Object.fromEntries(new URL(url).searchParams);
      const redirect = `${redirect_uri}?${query.replace("STATE", state)}`;
      if (isPasted) writeStdin(`${redirect}\n`);
      else assert.equal((await fetch(redirect)).status, 400);
      const { code, stderr } = await result;
      assert.match(stderr, message);
      assert.doesNotMatch(stderr, /hidden/);
      assert.equal(code, 1);
    }
  }

  const { url, result, writeStdin } = await startLogin(server, ["up", "--no-browser"]);
  writeStdin(
    `${server.origin}/callback?code=c&state=${new URL(url).searchParams.get("state")}&${iss}\n`,
  );
  assert.match((await result).stderr, /another origin or path/);
  assert.equal(server.findRequest("/token"), undefined);
});

test("the callback page and the terminal escape the provider's error", async (t) => {
  const { url, result } = await startLogin(await startScriptedServer(t), ["up", "--no-browser"]);
  const { redirect_uri, state } = Object.fromEntries(new URL(url).searchParams);
  assert.equal((await fetch(new URL("/favicon.ico", redirect_uri))).status, 404);
  assert.equal((await fetch(redirect_uri)).status, 400);

  const error_description = '<script>alert("x")</script>\x1b[2J';
  const query = new URLSearchParams({ state, error: "access_denied", error_description });
  const page = await (await fetch(`${redirect_uri}?${query}`)).text();
  assert.match(page, /access_denied: &lt;script&gt;alert\(&quot;x&quot;\)/);
  const { stderr } = await result;
  assert.match(stderr, /reported access_denied: <script>/);
  assert.ok(!stderr.includes("\x1b"));
});

test("invalid metadata and responses are refused by their cause", async (t) => {
  const server = await startScriptedServer(t);
  const { routes, metadata } = server;
  const otherOrigin = await startScriptedServer(t);
  const padding = "x".repeat(300_000);
  for (const [path, route, message] of [
    ...["javascript:alert(1)", "file:///tmp/page", "--help", `${server.origin}/a b`].map((url) => [
      METADATA_PATH,
      { ...metadata, authorization_endpoint: url },
      /authorization_endpoint ".*" is refused: it is not an https URL/,
    ]),
    [METADATA_PATH, { ...metadata, padding }, /metadata at .* longer than 262144 bytes/],
    [RESOURCE_PATH, { padding }, /metadata at .* longer than 262144 bytes/],
    [METADATA_PATH, undefined, /no authorization server metadata.*authServerMetadataUrl/],
    [METADATA_PATH, { ...metadata, issuer: otherOrigin.origin }, /names another issuer/],
    [METADATA_PATH, { ...metadata, code_challenge_methods_supported: null }, /PKCE with S256/],
    [METADATA_PATH, { ...metadata, registration_endpoint: "" }, /no dynamic registration/],
    [RESOURCE_PATH, { resource: `${server.origin}/mc` }, /not for this server/],
    ["/register", (response) => response.writeHead(403).end("Forbidden"), /403.*oauth\.clientId/],
    ["/token", { error: "invalid_grant" }, /invalid_grant, without an access token/],
    ["/token", { access_token: "a\r\nX-Header: 1" }, /not valid in an HTTP header/],
    ...[RESOURCE_PATH, METADATA_PATH, "/register", "/token"].map((each) => [
      each,
      redirectTo(`${otherOrigin.origin}/redirected`),
      /a redirect to another origin/,
    ]),
  ]) {
    const original = routes[path];
    routes[path] = route;
    await assertLoginFails(server, message);
    routes[path] = original;
  }

  assert.equal((await logIn(server, "up")).code, 0);
  routes["/mcp"] = redirectTo(`${otherOrigin.origin}/redirected`);
  assert.match(
    (await server.runCommand(["call", "mcp__up__read"])).stderr,
    /HTTP 307.*another origin/,
  );
  assert.equal(otherOrigin.findRequest("/redirected"), undefined);
});

test("a login needs no challenge, and the overrides reach the requests", async (t) => {
  const server = await startScriptedServer(t);
  const callTool = () => server.runCommand(["call", "mcp__up__read"]);
  const getForm = () => Object.fromEntries(new URLSearchParams(server.findRequest("/token").body));
  assert.match((await callTool()).stderr, /`toolcrib server login up`/);
  server.setOAuth({ clientName: "Other Name" });
  assert.equal((await logIn(server, "up")).code, 0);
  assert.equal(JSON.parse(server.findRequest("/register").body).client_name, "Other Name");
  assert.equal(getForm().resource, `${server.origin}/mcp`);
  assert.equal((await callTool()).code, 0);

  server.routes["/custom"] = {
    ...server.metadata,
    issuer: `${server.origin}/other`,
    code_challenge_methods_supported: undefined,
  };
  server.setOAuth({
    client_id: "mine",
    clientSecret: "${SECRET}",
    tokenEndpointAuthMethod: "client_secret_post",
    authServerMetadataUrl: `${server.origin}/custom`,
    resource: false,
    scopes: ["a", "b"],
    authorizationParams: { access_type: "offline&x=1" },
  });
  await assertLoginFails(server, /variable SECRET, which is not set/);
  const env = { SECRET: "from-environment" };
  const { code, url } = await logIn(server, "up", env);
  const { tenant, scope, resource, access_type } = Object.fromEntries(new URL(url).searchParams);
  assert.deepEqual(
    [code, tenant, scope, resource, access_type],
    [0, "1", "a b", undefined, "offline&x=1"],
  );
  assert.deepEqual([getForm().client_secret, getForm().resource], [env.SECRET, undefined]);
  assert.equal(server.findRequest("/token").headers.authorization, undefined);

  server.setOAuth({ clientId: "mine" });
  await assertLoginFails(server, /authorization server has changed/);
});

test("Codex's and Cursor's keys select the client and the scope", async (t) => {
  for (const [entry, expectedResource] of [
    [{ oauth: { client_id: "mine" }, scopes: ["a"], oauth_resource: "api://x" }, /^api:\/\/x$/],
    [{ auth: { CLIENT_ID: "mine", scopes: ["a"] } }, /\/mcp$/],
  ]) {
    const { searchParams } = new URL((await logIn(await startScriptedServer(t, entry), "up")).url);
    assert.deepEqual([searchParams.get("client_id"), searchParams.get("scope")], ["mine", "a"]);
    assert.match(searchParams.get("resource"), expectedResource);
  }
});

test("a server that cannot log in says why", async (t) => {
  const server = await startScriptedServer(t);
  const url = `${server.origin}/mcp`;
  for (const [entry, message] of [
    [{ url, oauth: "yes" }, /"oauth" must be an object/],
    [{ url, oauth: { clientID: "a" } }, /unknown key "clientID"/],
    [{ url, oauth: { callbackPort: "80" } }, /"oauth.callbackPort" must be a number/],
    [{ url, oauth: { callbackUrl: "ftp://localhost/" } }, /"oauth.callbackUrl" must be an http/],
    [{ url, oauth: { clientSecret: "a" } }, /requires "oauth.clientId"/],
    [{ url, oauth: { authorizationParams: { state: "a" } } }, /parameters that toolcrib sets/],
    [{ url, oauth: { clientRegistration: "cimd" } }, /no "oauth.clientMetadataUrl"/],
    [{ url, oauth: { callbackPort: Number(new URL(url).port) } }, /could not listen/],
    [{ url, headers: { authorization: "Bearer a" } }, /has an Authorization header/],
    [{ url, enabled: false }, /disabled/],
    [{ command: "true" }, /local program/],
  ]) {
    server.setServers({ up: entry });
    await assertLoginFails(server, message);
  }
  assert.match((await logIn(server, "pu")).stderr, /no MCP server "pu". It has: up/);
});

test("the login command in an error quotes the name, and repeats --mcp-config", async (t) => {
  const server = await startScriptedServer(t);
  const path = `${server.dir}/my servers.json`;
  const mcpServers = { "a;b": { url: `${server.origin}/mcp` } };
  writeFiles(server.dir, { "my servers.json": { mcpServers } });
  const { stderr } = await server.runCommand(["call", "mcp__a_b__read", "--mcp-config", path]);
  assert.ok(stderr.includes(`\`toolcrib server login 'a;b' --mcp-config '${path}'\``), stderr);
});
