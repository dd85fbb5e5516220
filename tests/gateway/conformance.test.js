// The official conformance suite, with the gateway as its client.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { runConformance } from "../support/conformance.js";
import { createWorkspace, writeFiles } from "../support/harness.js";

const OAUTH_SCENARIOS = [
  "basic-cimd",
  "pre-registration",
  ...["default", "var1", "var2", "var3"].map((name) => `metadata-${name}`),
  ...["basic", "post", "none"].map((name) => `token-endpoint-auth-${name}`),
  "scope-from-www-authenticate",
  "scope-from-scopes-supported",
  "scope-omitted-when-undefined",
  "scope-step-up",
  "scope-retry-limit",
].map((name) => `auth/${name}`);

const MODERN_OAUTH_SCENARIOS = [
  "resource-mismatch",
  "offline-access-scope",
  "offline-access-not-supported",
  "authorization-server-migration",
  "metadata-issuer-mismatch",
  ...[
    "supported",
    "not-advertised",
    "supported-missing",
    "wrong-issuer",
    "unexpected",
    "normalized",
  ].map((name) => `iss-${name}`),
].map((name) => `auth/${name}`);

const SCENARIOS = {
  "2025-11-25": [
    ...OAUTH_SCENARIOS,
    "elicitation-sep1034-client-defaults",
    "initialize",
    "json-schema-2020-12-preservation",
    "sse-retry",
    "tools_call",
  ],
  "2026-07-28": [
    ...OAUTH_SCENARIOS,
    ...MODERN_OAUTH_SCENARIOS,
    "http-custom-headers",
    "http-invalid-tool-headers",
    "http-standard-headers",
    "json-schema-2020-12-preservation",
    "json-schema-ref-no-deref",
    "request-metadata",
    "sep-2322-client-request-state",
    "tools_call",
  ],
};

const createLauncher = (script) =>
  `exec '${process.execPath}' '${join(import.meta.dirname, script)}' "$@"`;

// The suite also starts the unscored scenarios of the OAuth extensions.
const createDispatcher = (scenarios) => `#!/bin/sh
case $MCP_CONFORMANCE_SCENARIO in
  ${scenarios.filter((name) => name.startsWith("auth/")).join("|")})
    ${createLauncher("conformance-oauth-client.js")} ;;
  auth/*) exit 1 ;;
esac
${createLauncher("conformance-client.js")}`;

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  test(`every client scenario of ${revision} that applies passes`, async (t) => {
    const { dir } = createWorkspace(t);
    writeFiles(dir, { client: createDispatcher(scenarios) });
    const outcome = await runConformance(
      [
        "client",
        "--command",
        join(dir, "client"),
        "--requirements",
        revision,
        "--timeout",
        "120000",
      ],
      { outputDirectory: join(dir, "results"), page: "docs/mcp-gateway.md" },
    );
    assert.deepEqual(outcome, { faults: [], passed: scenarios.toSorted() });
  });
}
