// Stand-ins for the Sites backend and a site's source repository (the real Git behind HTTPS).
//
// The backend is private. Its tool names, credential format and errors follow the client in
// IgorWarzocha/howaboua-pi-stuff at 62e6f78f, packages/pi-chatgpt-sites. Parameter names that this
// client does not mention are assumed.
import { execFileSync, spawn } from "node:child_process";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { listenOnLoopback } from "./example-fixture.js";

const claims = {
  "https://api.openai.com/auth": { chatgpt_account_id: "account-7" },
  note: "???>>>",
};
export const ACCESS_TOKEN = `head.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.signature`;

const TIME_RANGE = "project_id start_time_ms end_time_ms";

/** Each tool's parameters; a question mark makes one optional. */
const TOOLS = {
  list_sites: "limit?",
  get_site: "project_id",
  create_site: "title slug description? creation_intent? enable_plugins? publish_on_push?",
  change_site_slug: "project_id slug",
  update_site_metadata: "project_id title unknown_option?",
  list_site_versions: "project_id limit?",
  get_site_version: "project_id version_id",
  save_site_version: "project_id commit_sha archive? unknown_option?",
  save_version_and_deploy_private: "project_id commit_sha archive?",
  create_source_repository_write_credential: "project_id",
  deploy_site_version: "project_id version_id",
  deploy_private_site_version: "project_id version_id",
  get_deployment_status: "project_id deployment_id",
  update_site_access: "project_id access_mode",
  get_environment_variables: "project_id",
  update_environment_variables: "project_id set_values remove?",
  list_custom_domains: "project_id",
  add_custom_domain: "project_id hostname",
  refresh_custom_domain_status: "project_id custom_domain_id",
  remove_custom_domain: "project_id custom_domain_id",
  get_site_analytics_overview: TIME_RANGE,
  list_site_analytics_events: TIME_RANGE,
  query_site_analytics_event: `${TIME_RANGE} event_name`,
  get_site_worker_logs: "project_id errors_only? since_minutes? limit?",
  read_database_overview: "project_id",
  read_database_table_rows: "project_id binding table offset?",
  create_schedule: "project_id request_id task",
  validate_suggested_schedule: "project_id schedule_suggestion",
};

function declareTool([tool, parameters]) {
  const names = parameters.split(" ");
  return {
    name: `opaque_${tool}`,
    _meta: {
      connector_id: "connector_20205bf7d4e99a89d7154bb849718324",
      resource_name: `Sites.${tool}`,
    },
    inputSchema: {
      type: "object",
      properties: Object.fromEntries(names.map((name) => [name.replace("?", ""), {}])),
      required: names.filter((name) => !name.endsWith("?")),
    },
  };
}

const otherConnectorTool = {
  name: "sites_get_site",
  _meta: { connector_id: "another" },
  inputSchema: { type: "object" },
};

/**
 * Starts a backend and writes a login for it. A tool returns `results[tool]` as structured content,
 * unless `replies[tool](response)` returns a JSON-RPC response's members or ends `response`.
 */
export async function startBackend(t, fixture) {
  const backend = { requests: [], calls: [], results: {}, replies: {}, tools: { ...TOOLS } };

  function handleRequest({ method, params }, response) {
    if (method === "initialize") {
      const serverInfo = { name: "stand-in", version: "1" };
      return {
        result: {
          protocolVersion: params.protocolVersion,
          capabilities: { tools: {} },
          serverInfo,
        },
      };
    }
    if (method === "tools/list")
      return {
        result: { tools: [otherConnectorTool, ...Object.entries(backend.tools).map(declareTool)] },
      };

    const tool = params.name.replace("opaque_", "");
    backend.calls.push([tool, params.arguments]);
    const { properties, required } = declareTool([tool, TOOLS[tool]]).inputSchema;
    const names = Object.keys(params.arguments);
    if (
      names.some((name) => !(name in properties)) ||
      required.some((name) => !names.includes(name))
    )
      return { error: { code: -32602, message: "Invalid params" } };
    if (backend.replies[tool]) return backend.replies[tool](response);
    return { result: { content: [], structuredContent: backend.results[tool] ?? { from: tool } } };
  }

  const server = createServer(async (request, response) => {
    const message = JSON.parse((await text(request)) || "{}");
    backend.requests.push({ httpMethod: request.method, headers: request.headers, ...message });
    if (request.headers.authorization !== `Bearer ${ACCESS_TOKEN}`)
      return response.writeHead(401).end("Unauthorized");
    if (message.id === undefined) return response.writeHead(202).end();

    const reply = handleRequest(message, response);
    if (response.writableEnded || response.destroyed) return;
    response.writeHead(200, { "content-type": "text/event-stream", "mcp-session-id": "session-1" });
    response.end(
      `data: ${JSON.stringify({ jsonrpc: "2.0", id: message.id, ...reply })}\n\ndata: [DONE]\n\n`,
    );
  });
  fixture.env.TOOLCRIB_SITES_URL = `http://127.0.0.1:${await listenOnLoopback(t, server)}/apps`;
  fixture.writeFiles({
    "../agent/auth.json": {
      "openai-codex": { access: ACCESS_TOKEN, expires: Date.now() + 3_600_000 },
    },
  });
  return backend;
}

async function serveGit(fixture, request, response) {
  const { pathname, search } = new URL(request.url, "https://127.0.0.1");
  const env = {
    ...fixture.env,
    GIT_PROJECT_ROOT: fixture.root,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: "test",
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers["content-type"],
  };
  const child = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
  request.pipe(child.stdin.on("error", () => {}));

  const output = await buffer(child.stdout);
  const end = output.indexOf("\r\n\r\n");
  const headers = String(output.subarray(0, end))
    .split("\r\n")
    .flatMap((line) => line.split(": "));
  response.writeHead(200, headers).end(output.subarray(end + 4));
}

/**
 * Serves a repository with a certificate that the fixture trusts. It rejects any request whose
 * Authorization header is not `expectedAuthorization`. `respond` overrides the handler.
 */
export async function startRemote(t, fixture, expectedAuthorization) {
  const pem = join(fixture.root, "remote.pem");
  const subject = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1";
  const request = `req -x509 -newkey ed25519 -nodes -days 2 ${subject} -keyout - -out`.split(" ");
  const key = execFileSync("openssl", [...request, pem], { stdio: "pipe" });
  const remote = { dir: join(fixture.root, "remote.git"), authorizations: new Set() };
  const server = createSecureServer({ key, cert: fixture.readFile(pem) }, (request, response) => {
    remote.authorizations.add(request.headers.authorization);
    if (remote.respond) remote.respond(request, response);
    else if (request.headers.authorization !== expectedAuthorization)
      response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    else serveGit(fixture, request, response);
  });

  fixture.runGit("init", "--bare", remote.dir);
  fixture.env.GIT_SSL_CAINFO = pem;
  remote.url = `https://127.0.0.1:${await listenOnLoopback(t, server)}/remote.git`;
  return remote;
}
