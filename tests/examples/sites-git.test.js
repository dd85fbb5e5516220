// The operations of sites that push to or clone from a Git remote.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startRemote } from "./support/sites.js";
import { createRequest, createSitesFixture, project_id } from "./support/sites-fixture.js";

const AUTHORIZATIONS = { http_extra_header: "Bearer git-token", work_proxy: undefined };

async function createRemoteFixture(t, auth_mode = "http_extra_header") {
  const context = await createSitesFixture(t);
  const remote = await startRemote(t, context.fixture, AUTHORIZATIONS[auth_mode]);
  const token = auth_mode === "work_proxy" ? null : "git-token";
  const credential = {
    remote_url: remote.url,
    branch: "main",
    token,
    auth_mode,
    publish_on_push_accepted: false,
  };
  context.backend.results.create_source_repository_write_credential = { result: credential };
  context.fixture.runGit("init");
  return {
    ...context,
    remote,
    credential,
    commit_sha: context.fixture.commitFiles({ "index.html": "hi" }),
  };
}

for (const [mode, authorization] of Object.entries(AUTHORIZATIONS)) {
  test(`save pushes HEAD with auth_mode ${mode}, ignoring Git's URL rewrites`, async (t) => {
    const { fixture, backend, remote, callSites, commit_sha } = await createRemoteFixture(t, mode);
    const otherRepository = join(fixture.root, "other");
    fixture.runGit("config", `url.${otherRepository}.pushInsteadOf`, remote.url);
    fixture.runGit("config", "--global", `url.${otherRepository}.insteadOf`, "https://");
    fixture.runGit("config", "--global", "http.extraHeader", "Authorization: Bearer unrelated");
    fixture.env.GIT_TRACE_CURL = join(fixture.env.TMPDIR, "trace");

    assert.deepEqual((await callSites("version.save")).result, { from: "save_site_version" });
    assert.deepEqual(backend.calls.at(-1), ["save_site_version", { commit_sha, project_id }]);
    assert.equal(fixture.runGit("--git-dir", remote.dir, "rev-parse", "main"), commit_sha);
    assert.deepEqual([...remote.authorizations], [authorization]);
    assert.deepEqual(readdirSync(fixture.env.TMPDIR), []);
  });
}

test("a failed push saves nothing and redacts the token", async (t) => {
  const { backend, remote, callSites } = await createRemoteFixture(t);
  remote.respond = ({ headers }, response) =>
    response
      .writeHead(403, { "content-type": "text/plain" })
      .end(`refused ${headers.authorization}`);

  assert.match((await callSites("version.save")).error.message, /refused Bearer \[redacted\]/);
  assert.equal(backend.calls.length, 1);
});

test("an unknown auth_mode is rejected before the push", async (t) => {
  const { remote, callSites } = await createRemoteFixture(t, "basic");
  assert.match((await callSites("version.save")).error.message, /auth_mode must be/);
  assert.equal(remote.authorizations.size, 0);
});

test("version.publish_private pushes and deploys only after approval", async (t) => {
  const { backend, remote, callSites, callPublish, commit_sha } = await createRemoteFixture(t);
  assert.equal((await callSites("version.publish_private")).error.code, "approval_required");
  assert.equal(remote.authorizations.size, 0);

  assert.equal((await callPublish("version.publish_private")).ok, true);
  assert.deepEqual(backend.calls.at(-1), [
    "save_version_and_deploy_private",
    { commit_sha, project_id },
  ]);
  assert.equal(remote.authorizations.size, 1);
});

test("site.open checks the source out into a new directory, or creates nothing", async (t) => {
  const { fixture, callSites, commit_sha } = await createRemoteFixture(t);
  const openSite = (params) =>
    callSites("site.open", { project_id, project_dir: "../sites/copy", ...params });
  assert.match((await openSite()).error.message, /parent of project_dir/);
  fixture.writeFiles({ "../sites/keep": "" });
  assert.match((await openSite()).error.message, /remote ref/);
  await callSites("version.save");
  assert.match((await openSite({ project_id: "other" })).error.message, /with project_id other/);
  assert.deepEqual(readdirSync(join(fixture.root, "sites")), ["keep"]);

  const checkout_path = join(fixture.root, "sites/copy");
  assert.deepEqual((await openSite()).result, { project_id, checkout_path, commit_sha });
  assert.equal(fixture.readFile("../sites/copy/index.html"), "hi");
  assert.doesNotMatch(fixture.readFile("../sites/copy/.git/config"), /git-token/);
  assert.match((await openSite()).error.message, /already exists/);
  assert.equal((await callSites("version.save", { project_dir: checkout_path })).ok, true);
});

test("save never pushes with a credential that publishes on push", async (t) => {
  const { backend, remote, credential, callSites, callPublish } = await createRemoteFixture(t);
  credential.publish_on_push_accepted = true;

  for (const call of [callSites, callPublish])
    assert.equal((await call("version.save")).error?.code, "automatic_publication_unsupported");
  assert.equal(remote.authorizations.size, 0);
  assert.ok(!backend.calls.some(([tool]) => tool === "save_site_version"));
});

test("save validates everything before it pushes", async (t) => {
  const { fixture, backend, remote, credential, callSitesAll, callSites } =
    await createRemoteFixture(t);
  fixture.writeFiles({ "../unbound/x": "" });
  const replies = await callSitesAll(
    [
      { commit_sha: "a" },
      { archive: "a" },
      { project_id: "other" },
      { typo: 1 },
      { project_dir: ".openai" },
      { project_dir: "../unbound" },
    ].map((params) => createRequest("version.save", params)),
  );
  assert.deepEqual(
    replies.map(({ error }) => error.code),
    [...Array(5).fill("invalid_params"), "unbound_repository"],
  );

  fixture.writeFiles({ untracked: "" });
  assert.match((await callSites("version.save")).error.message, /clean working tree/);
  assert.deepEqual(backend.calls, []);

  fixture.commitFiles({});
  for (const url of [
    remote.url.replace("https", "http"),
    remote.url.replace("//", "//user@"),
    remote.dir,
  ]) {
    credential.remote_url = url;
    assert.match((await callSites("version.save")).error.message, /not an HTTPS URL/);
  }
  assert.equal(remote.authorizations.size, 0);
});
