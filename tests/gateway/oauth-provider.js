// A real authorization server (oidc-provider) and an MCP server on the official SDK that checks
// its tokens. Both run in the test's process, on loopback.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { pipeline, Readable } from "node:stream";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { Provider } from "oidc-provider";

const signingKey = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({
  format: "jwk",
});

/** Serves `handler` until the test ends, and resolves to the origin. */
export async function listen(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

function createProvider(issuer, fixture, clients) {
  const enabled = { enabled: true };
  const getResourceServerInfo = () => ({ scope: "read write", accessTokenFormat: "opaque" });
  const provider = new Provider(issuer, {
    clients,
    jwks: { keys: [signingKey] },
    cookies: { keys: ["test"] },
    clientDefaults: { id_token_signed_response_alg: "ES256" },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    rotateRefreshToken: true,
    ttl: {
      AccessToken: () => fixture.tokenLifetimeSeconds,
      ...{ Grant: 3600, Interaction: 3600, RefreshToken: 3600, Session: 3600 },
    },
    features: {
      devInteractions: { enabled: false },
      registration: enabled,
      revocation: enabled,
      resourceIndicators: { ...enabled, getResourceServerInfo },
    },
  });
  provider.on("grant.success", ({ oidc, body }) => {
    fixture.grants.push({ type: oidc.params.grant_type, ...body });
  });
  provider.on("grant.error", (_, { error }) => fixture.grantErrors.push(error));
  provider.on("registration_create.success", () => fixture.registrationCount++);
  return provider;
}

/** Signs the user in, and consents to everything that was requested. */
async function finishInteraction(provider, request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "user", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  await provider.interactionFinished(request, response, {
    login: { accountId: "user" },
    consent: { grantId: await grant.save() },
  });
}

/** Each tool requires the scope of its name, and returns the request's Authorization header. */
function createMcpServer({ requestInfo }) {
  const server = new Server({ name: "protected", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({
    tools: ["read", "write"].map((name) => ({ name, inputSchema: { type: "object" } })),
  }));
  server.setRequestHandler("tools/call", () => ({
    content: [{ type: "text", text: `accepted ${requestInfo.headers.get("authorization")}` }],
  }));
  return server;
}

/**
 * Resolves to the MCP server's `url`, the `provider`, and records of what they received. A test may
 * set `tokenLifetimeSeconds`, and `onTokenRequest(response)`, which is awaited and may respond.
 */
export async function startProtectedServer(t, { clients = [] } = {}) {
  const fixture = {
    tokenLifetimeSeconds: 3600,
    grants: [],
    grantErrors: [],
    registrationCount: 0,
    acceptedMethods: [],
  };
  const issuer = await listen(t, async (request, response) => {
    if (request.url.startsWith("/interaction/")) {
      return finishInteraction(provider, request, response);
    }
    if (request.url === "/token") await fixture.onTokenRequest?.(response);
    if (!response.writableEnded) provider.callback()(request, response);
  });
  const provider = createProvider(issuer, fixture, clients);
  const handler = createMcpHandler(createMcpServer);

  const origin = await listen(t, async (request, response) => {
    if (request.url === "/metadata") {
      return response.end(JSON.stringify({ resource: url, authorization_servers: [issuer] }));
    }
    const body = Buffer.concat(await Array.fromAsync(request));
    const { method, params } = body.length > 0 ? JSON.parse(body) : {};
    const scope = method === "tools/call" ? params.name : "read";
    const sendChallenge = (status, error) => {
      const challenge = `Bearer error="${error}", scope="${scope}", resource_metadata="${origin}/metadata"`;
      response.writeHead(status, { "www-authenticate": ['Basic realm="a"', challenge] });
      response.end(JSON.stringify({ error }));
    };
    const value = request.headers.authorization?.replace("Bearer ", "");
    const token = await provider.AccessToken.find(value);
    if (token?.aud !== url || token.isExpired) return sendChallenge(401, "invalid_token");
    if (!token.scopes.has(scope)) return sendChallenge(403, "insufficient_scope");

    fixture.acceptedMethods.push(method);
    const init = { method: request.method, headers: request.headers };
    const result = await handler.fetch(new Request(url, method ? { ...init, body } : init));
    if (response.destroyed) return;
    response.writeHead(result.status, Object.fromEntries(result.headers)).flushHeaders();
    pipeline(result.body ?? Readable.from([]), response, () => {});
  });
  const url = `${origin}/mcp`;
  return Object.assign(fixture, { url, provider });
}
