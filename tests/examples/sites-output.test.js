// What sites reports: errors keep their cause, secrets are redacted, and the size is bounded.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ACCESS_TOKEN } from "./support/sites.js";
import { createSitesFixture, project_id } from "./support/sites-fixture.js";

test("401, 403 and site_not_owner_only keep their cause", async (t) => {
  const { fixture, backend, callSites } = await createSitesFixture(t);
  const text = JSON.stringify({ error: { code: "site_not_owner_only", saved_version_id: "v-9" } });
  backend.replies.get_site = () => ({
    result: { isError: true, content: [{ type: "text", text }] },
  });
  const { code, details } = (await callSites("site.get")).error;
  assert.deepEqual([code, details], ["site_not_owner_only", { saved_version_id: "v-9" }]);

  backend.replies.get_site = (response) => response.writeHead(403).end("<html>");
  assert.match((await callSites("site.get")).error.message, /denied \(HTTP 403\)/);

  fixture.writeFiles({
    "../agent/auth.json": { "openai-codex": { access: "revoked-token", accountId: "a" } },
  });
  const { error } = await callSites("site.get");
  assert.deepEqual([error.code, error.status], ["sites_access_denied", 401]);
  assert.match(error.message, /\/login openai-codex/);
});

test("no credential or secret value reaches the output", async (t) => {
  const { backend, callSites, callPublish } = await createSitesFixture(t);
  const replyWithTexts =
    (...items) =>
    () => ({ result: { content: items.map((text) => ({ type: "text", text })) } });
  const marker = "[redacted]";

  backend.results.get_site = {
    id: project_id,
    title: `has ${ACCESS_TOKEN}`,
    current_live_url: "https://a.example/?t=by%2Fpass-1",
    siwc_bypass_bearer_token: "by/pass-1",
    next_page_token: "page-2",
    remote: "https://user:pass@git.example/r",
    nested: '{"apiKey":"inner-key"}',
    "by/pass-1": true,
  };
  const site = {
    id: project_id,
    title: `has ${marker}`,
    current_live_url: `https://a.example/?t=${marker}`,
  };
  assert.deepEqual((await callSites("site.get")).result, {
    ...site,
    siwc_bypass_bearer_token: marker,
    next_page_token: "page-2",
    remote: `https://${marker}@git.example/r`,
    nested: `{"apiKey":"${marker}"}`,
  });
  assert.deepEqual((await callSites("access.get")).result, { result: site });

  const createEntries = (secret) => [
    { key: "OPEN", value: "shown", is_secret: false },
    { key: "JSON", value: '{ "id": 123456789012345678901234567890 }', is_secret: false },
    { key: "SECRET", value: secret, is_secret: true },
    { key: "UNMARKED", value: secret },
  ];
  backend.replies.get_environment_variables = replyWithTexts(
    JSON.stringify({ entries: createEntries("s3cret") }),
  );
  assert.deepEqual((await callSites("environment.get")).result, { entries: createEntries(marker) });
  backend.replies.get_environment_variables = replyWithTexts("SECRET=s3cret", "OPEN=shown");
  assert.deepEqual((await callSites("environment.get")).result, { messages: marker });

  const params = { set_values: [{ key: "K", value: 'pa"ss', is_secret: true }] };
  backend.results.update_environment_variables = {
    note: `stored pa"ss from ${JSON.stringify(params.set_values[0].value)}`,
  };
  assert.deepEqual((await callPublish("environment.update", params)).result, {
    note: `stored ${marker} from "${marker}"`,
  });
});

test("redacts secrets that share a prefix, contain one another or overlap", async (t) => {
  const { backend, callSites } = await createSitesFixture(t);
  const values = ["abcd", "abcd-efgh", "abcd-efgx", "gh-ijkl", "no", "abcd-a"];
  backend.results.get_environment_variables = {
    entries: values.map((value) => ({ value })),
    notes: ["abcd-efgh.", "abcd-efgi", "(abcd-efgh-ijkl)", "abcdabcd", "abc", "no", "not"],
  };
  assert.deepEqual(
    (await callSites("environment.get")).result.notes,
    ["#.", "#-efgi", "(#)", "##", "abc", "no", "not"].map((s) => s.replaceAll("#", "[redacted]")),
  );
});

test("a backend error reports its status and terms URL, but not its text", async (t) => {
  const { backend, callSites } = await createSitesFixture(t);
  const terms = "sites_publication_terms_required: https://terms.example/accept";
  const createExpectedError = (status) => ({
    code: "backend_error",
    message: `Sites backend request failed (HTTP ${status})`,
    topic: "site",
    status,
  });
  const failureModes = [
    [500, (errorText) => (response) => response.writeHead(500).end(errorText)],
    [
      409,
      (errorText) => (response) =>
        response
          .writeHead(409)
          .end(JSON.stringify({ padding: "x".repeat(2000), detail: errorText })),
    ],
    [200, (errorText) => () => ({ error: { code: -32000, message: errorText } })],
    [
      200,
      (errorText) => () => ({
        result: { isError: true, content: [{ type: "text", text: errorText }] },
      }),
    ],
  ];

  for (const [status, createHandler] of failureModes) {
    backend.replies.get_site = createHandler("some-secret");
    assert.deepEqual(await callSites("site.get"), {
      ok: false,
      error: createExpectedError(status),
    });
    backend.replies.get_site = createHandler(terms);
    const { code, terms_url } = (await callSites("site.get")).error;
    assert.deepEqual([code, terms_url], ["terms_required", "https://terms.example/accept"]);
  }

  backend.calls.length = 0;
  backend.replies.get_site = (response) => response.destroy();
  assert.match((await callSites("site.get")).error.message, /may have run/);
  assert.equal(backend.calls.length, 1);
});

test("a large result stays JSON within the limit", async (t) => {
  const { backend, callSites } = await createSitesFixture(t);
  backend.results.list_sites = {
    items: Array.from({ length: 3000 }, (_, id) => ({ id, title: "界".repeat(100) })),
    cursor: "c",
  };
  const { result, truncated } = await callSites("site.list");
  assert.deepEqual([result.items[0].title.length, result.cursor], [100, "c"]);
  assert.match(truncated, /were truncated/);
});
