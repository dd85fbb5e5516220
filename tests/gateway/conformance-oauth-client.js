// The client of the suite's auth/* scenarios. This script replaces only the user: it calls the
// suite's tool, and logs in when toolcrib says so, at most MAX_LOGINS times.
import { createWorkspace, runCli } from "../support/harness.js";
import { logIn } from "./oauth-user.js";

const MAX_LOGINS = 3;

const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const oauth = {
  clientId: context.client_id,
  clientSecret: context.client_secret,
  clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
};
// The suite runs all scenarios at once, so a response can take longer than the default probe allows.
const suite = { url: process.argv.at(-1), oauth, startup_timeout_sec: 1200 };
const workspace = createWorkspace(
  { after: (cleanup) => process.once("exit", cleanup) },
  { agentFiles: { "mcp.json": { mcpServers: { suite } } } },
);
const env = { XDG_CACHE_HOME: workspace.dir };

for (let loginCount = 0; ; loginCount++) {
  let result = await runCli(["call", "mcp__suite__test_tool"], { ...workspace, env });
  console.log(result);
  process.exitCode = result.code;
  if (!result.stderr.includes("`toolcrib server login suite`") || loginCount === MAX_LOGINS) break;
  result = await logIn(workspace, "suite", env);
  console.log(result);
  if (result.code !== 0 && !result.stderr.includes("the login is saved")) break;
}
