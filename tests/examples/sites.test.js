// The operations of sites and sites_publish: routing, approval, validation and documentation.
import assert from "node:assert/strict";
import { statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openCrib, runCell } from "../support/harness.js";
import { definitions } from "./support/example-fixture.js";
import { ACCESS_TOKEN } from "./support/sites.js";
import {
  createRequest,
  createSitesFixture,
  MANIFEST,
  project_id,
} from "./support/sites-fixture.js";

const timeRange = { start_time_ms: 1, end_time_ms: 2 };
const variables = { set_values: [{ key: "A", value: "b", is_secret: false }], remove: ["C"] };

// [operation, params, backend tool, expected arguments (default: params and project_id)]
const UNATTENDED_OPERATIONS = [
  ["site.list", undefined, "list_sites", { limit: 20 }],
  ["site.get", {}, "get_site"],
  ["site.update", { title: "T" }, "update_site_metadata"],
  ["version.list", { limit: 3 }, "list_site_versions"],
  ["version.get", { version_id: "v", project_id }, "get_site_version"],
  ["deployment.status", { deployment_id: "d" }, "get_deployment_status"],
  ["environment.get", { project_dir: "." }, "get_environment_variables", { project_id }],
  ["domain.list", {}, "list_custom_domains"],
  ["analytics.overview", timeRange, "get_site_analytics_overview"],
  ["analytics.events", timeRange, "list_site_analytics_events"],
  ["analytics.query", { ...timeRange, event_name: "e" }, "query_site_analytics_event"],
  ["diagnostics.logs", { errors_only: false }, "get_site_worker_logs"],
  ["database.overview", {}, "read_database_overview"],
  ["database.rows", { binding: "DB", table: "t" }, "read_database_table_rows"],
  ["schedule.validate", { schedule_suggestion: {} }, "validate_suggested_schedule"],
];
const PRODUCTION_OPERATIONS = [
  [
    "deployment.deploy",
    { version_id: "v", visibility: "private" },
    "deploy_private_site_version",
    { project_id, version_id: "v" },
  ],
  [
    "deployment.deploy",
    { version_id: "v", visibility: "shared" },
    "deploy_site_version",
    { project_id, version_id: "v" },
  ],
  ["access.update", { access_mode: "public" }, "update_site_access"],
  ["environment.update", variables, "update_environment_variables"],
  ["domain.add", { hostname: "a.example" }, "add_custom_domain"],
  ["domain.refresh", { custom_domain_id: "c" }, "refresh_custom_domain_status"],
  ["domain.remove", { custom_domain_id: "c" }, "remove_custom_domain"],
  ["site.slug", { slug: "moved" }, "change_site_slug"],
  ["schedule.create", { request_id: "r", task: {} }, "create_schedule"],
];

function assertBackendCalls(backend, table, replies) {
  const sortByTool = (calls) => calls.toSorted(([a], [b]) => a.localeCompare(b));
  assert.deepEqual(
    replies,
    table.map(([operation, , from]) => ({ ok: true, operation, result: { from } })),
  );
  assert.deepEqual(
    sortByTool(backend.calls),
    sortByTool(table.map(([, params, tool, sent]) => [tool, sent ?? { project_id, ...params }])),
  );
}

test("each unattended operation reaches its tool", async (t) => {
  const { backend, callSitesAll } = await createSitesFixture(t);
  assertBackendCalls(
    backend,
    UNATTENDED_OPERATIONS,
    await callSitesAll(
      UNATTENDED_OPERATIONS.map(([operation, params]) => createRequest(operation, params)),
    ),
  );
});

test("each publishing operation reaches its tool once approved", async (t) => {
  const { backend, callPublish } = await createSitesFixture(t);
  assertBackendCalls(
    backend,
    PRODUCTION_OPERATIONS,
    await Promise.all(
      PRODUCTION_OPERATIONS.map(([operation, params]) => callPublish(operation, params)),
    ),
  );
  assert.equal(
    (await callPublish("deployment.deploy", { version_id: "v" })).error.code,
    "visibility_required",
  );
});

test("sends the authentication headers that the backend expects", async (t) => {
  const { backend, callSites } = await createSitesFixture(t);
  await callSites("site.get");
  const [initialize, , , { method, headers }] = backend.requests;

  assert.deepEqual(
    [initialize.params.protocolVersion, initialize.params.clientInfo.name, method],
    ["2025-03-26", "pi-chatgpt-sites", "tools/call"],
  );
  assert.deepEqual(
    [
      "authorization",
      "chatgpt-account-id",
      "x-openai-product-sku",
      "originator",
      "mcp-session-id",
    ].map((name) => headers[name]),
    [`Bearer ${ACCESS_TOKEN}`, "account-7", "codex", "pi", "session-1"],
  );
  assert.equal(backend.requests.at(-1).httpMethod, "DELETE");
});

test("sites cannot publish, and points to sites_publish", async (t) => {
  const { fixture, backend, callSitesAll } = await createSitesFixture(t);
  for (const { error } of await callSitesAll(
    PRODUCTION_OPERATIONS.map(([operation, params]) => createRequest(operation, params)),
  )) {
    assert.equal(error.code, "approval_required");
    assert.match(error.message, /sites_publish/);
  }
  assert.deepEqual(backend.requests, []);

  fixture.runGit("init");
  fixture.commitFiles({});
  fixture.writeFiles({ "../fresh/x": "" });
  const replies = await callSitesAll([
    createRequest("site.create", {
      title: "T",
      slug: "s",
      enable_plugins: true,
      project_dir: "../fresh",
    }),
    createRequest("site.update", { title: "T", unknown_option: true }),
    createRequest("version.save", { unknown_option: true }),
    { ...createRequest("site.get"), approved: true },
    { resource: "domain", action: " remove\n" },
    { resource: "site", action: "deploy_site_version" },
    '{"resource": "access", "action": "get", "action": "update"}',
    "publish",
  ]);
  assert.deepEqual(
    replies.map(({ error }) => error.code),
    [
      "approval_required",
      "approval_required",
      "approval_required",
      "invalid_request",
      "approval_required",
      "unknown_operation",
      "invalid_request",
      "invalid_json",
    ],
  );
  assert.deepEqual(backend.calls, []);
});

test("sites_publish runs only after approval of its entire input", async (t) => {
  const { fixture, backend } = await createSitesFixture(t);
  const input = JSON.stringify(createRequest("domain.add", { hostname: "a.example", project_id }));
  const [unapproved] = await fixture.callAllSettled("sites_publish", [input]);
  assert.match(unapproved.message, /no prompt was answered/);

  const questions = [];
  const answers = [false, true, true];
  process.env.TOOLCRIB_SITES_URL = fixture.env.TOOLCRIB_SITES_URL; // the client's host inherits these
  process.env.PI_AUTH_FILE = join(fixture.agentDir, "auth.json");
  const crib = await openCrib(t, {
    toolDirs: [definitions],
    onAsk: ({ message }) => answers[questions.push(message) - 1],
  });
  const callPublish = (text) =>
    runCell(crib, "return tools.sites_publish(inputs.text).catch(String)", { inputs: { text } });
  const padInput = (length) => input.padStart(2000 + input.length / 2).padEnd(length);

  assert.match(await callPublish(input), /denied by the user/);
  assert.match(await callPublish(padInput(4001)), /only approve up to 4000/);
  assert.deepEqual(backend.requests, []);
  assert.match(await callPublish(padInput(4000)), /"ok":true/);
  assert.ok(questions[2].includes(padInput(4000)));
  assert.equal(backend.calls.length, 1);

  const text = `${"\n".repeat(1500)}${input}${"\n".repeat(1500)}`;
  await runCell(crib, "await tools.sites_publish(new String(inputs.text)).catch(String)", {
    inputs: { text },
  });
  assert.ok(questions[3].includes(input));
});

test("concurrent site.create calls bind the directory once", async (t) => {
  const { fixture, backend, callSitesAll } = await createSitesFixture(t, {
    [MANIFEST]: { kept: 1 },
    ".openai/hosting.lock": "stale",
  });
  backend.results.create_site = {
    result: { id: "new", source_repository_credential: { token: "git-token" } },
  };
  const replies = await callSitesAll(
    Array(3).fill(createRequest("site.create", { title: "T", slug: "s" })),
  );

  assert.deepEqual(replies.map(({ error }) => error?.code).sort(), [
    "site_already_linked",
    "site_already_linked",
    undefined,
  ]);
  assert.deepEqual(replies.find(({ ok }) => ok).result, {
    result: { id: "new", source_repository_credential: "[redacted]" },
  });
  assert.deepEqual(backend.calls, [["create_site", { title: "T", slug: "s" }]]);
  assert.deepEqual(JSON.parse(fixture.readFile(MANIFEST)), { kept: 1, project_id: "new" });
  assert.equal(statSync(join(fixture.cwd, MANIFEST)).mode & 0o777, 0o600);
});

test("site.create reports an id that it cannot save, and rejects a symlinked manifest", async (t) => {
  const { fixture, backend, callSites } = await createSitesFixture(t, {
    ".openai": "a file",
    "../linked/.openai/x": "",
  });
  backend.results.create_site = { id: "new" };
  const { error } = await callSites("site.create", { title: "T", slug: "s" });
  assert.deepEqual([error.code, error.details.project_id], ["manifest_persist_failed", "new"]);

  symlinkSync(join(fixture.agentDir, "auth.json"), join(fixture.root, "linked", MANIFEST));
  assert.match(
    (await callSites("site.create", { title: "T", slug: "s", project_dir: "../linked" })).error
      .message,
    /symbolic link/,
  );
});

test("every operation rejects a project_id that differs from the manifest", async (t) => {
  const { backend, callSites, callPublish } = await createSitesFixture(t);
  for (const { error } of [
    await callSites("site.update", { project_id: "other", title: "T" }),
    await callPublish("domain.remove", { project_id: "other", custom_domain_id: "c" }),
  ])
    assert.match(error?.message ?? "", /other does not match site-1/);
  assert.deepEqual(backend.calls, []);
  assert.equal(
    (await callSites("site.get", { project_id: "other", project_dir: "../home" })).ok,
    true,
  );
});

test("publish_on_push is rejected even after approval", async (t) => {
  const { backend, callPublish } = await createSitesFixture(t, {});
  const { error } = await callPublish("site.create", {
    title: "T",
    slug: "s",
    publish_on_push: true,
  });
  assert.equal(error.code, "invalid_params");
  assert.deepEqual(backend.calls, []);
});

test("an account without shared deployments gets the private schema", async (t) => {
  const { fixture, backend } = await createSitesFixture(t);
  delete backend.tools.deploy_site_version;
  assert.match(
    await fixture.callTool("sites_documentation", "deployment.deploy"),
    /"private": \{.*"shared": null/s,
  );
});

test("invalid input and an invalid login fail without side effects", async (t) => {
  const { fixture, backend, callSitesAll, callSites } = await createSitesFixture(t, {});
  const before = fixture.snapshotFiles();
  const replies = await callSitesAll([
    "{",
    "[]",
    {},
    createRequest("domain.buy"),
    createRequest("site.get", []),
    createRequest("site.get"),
    createRequest("site.create", { title: "T" }),
    createRequest("site.list", { url: "x" }),
  ]);

  assert.deepEqual(
    replies.map(({ error }) => `${error.code} ${error.topic}`),
    [
      "invalid_json index",
      "invalid_request index",
      "invalid_operation index",
      "unknown_operation domains",
      ...Array(4).fill("invalid_params site"),
    ],
  );
  assert.deepEqual([fixture.snapshotFiles(), backend.calls], [before, []]);

  backend.requests.length = 0;
  fixture.writeFiles({
    "../agent/auth.json": { "openai-codex": { access: ACCESS_TOKEN, expires: 1 } },
  });
  assert.match((await callSites("site.list")).error.message, /expired/);
  fixture.env.PI_AUTH_FILE = join(fixture.root, "none.json");
  assert.match(
    (await callSites("site.list")).error.message,
    /none\.json has no openai-codex login/,
  );
  fixture.env.TOOLCRIB_SITES_URL = fixture.env.TOOLCRIB_SITES_URL.replace("http", "ws");
  assert.match((await callSites("site.list")).error.message, /must use https/);
  assert.deepEqual(backend.requests, []);
});

test("the documentation has each topic, and an operation's live schema", async (t) => {
  const { fixture, backend } = await createSitesFixture(t);
  const topics = [
    "index",
    "workflow",
    "site",
    "version",
    "deployment",
    "access",
    "environment",
    "domains",
    "analytics",
    "building",
    "diagnostics",
    "database",
    "schedules",
  ];
  const pages = await fixture.callAll("sites_documentation", topics);

  assert.equal(new Set(pages).size, topics.length);
  for (const [operation] of [...UNATTENDED_OPERATIONS, ...PRODUCTION_OPERATIONS])
    assert.ok(pages.join().includes(`\`${operation}\``), operation);
  assert.deepEqual(
    await fixture.callAll("sites_documentation", ["", "../index", "site.nope", '"site"']),
    [pages[0], pages[0], pages[0], pages[2]],
  );
  assert.deepEqual(backend.requests, []);

  const page = await fixture.callTool("sites_documentation", "deployment.deploy");
  const schemas = JSON.parse(
    page.match(/## Current backend schema for deployment\.deploy\n\n```json\n(.*)```$/s)[1],
  );
  assert.deepEqual(
    [schemas.private.required, schemas.shared.required],
    Array(2).fill(["project_id", "version_id"]),
  );
  assert.deepEqual(backend.calls, []);
});
