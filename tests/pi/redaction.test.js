// In Pi, cells get unredacted data, the model gets no secret, and the placeholder is rejected.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createExecStep, defineShellTool, done, runPi } from "./support.js";

const MARK = "[redacted by toolcrib]";

test("secrets of the environment and of Pi's servers never reach the model", async () => {
  const secrets = ["environment-token-1", "server-key-2"];
  const server = { command: "true", enabled: false, env: { API_KEY: secrets[1] } };
  const { results, requests } = await runPi({
    env: { API_TOKEN: secrets[0] },
    agentFiles: { ...defineShellTool("sh", 'eval "$1"'), "mcp.json": { mcpServers: { server } } },
    projectFiles: { ".env": `${secrets.join("\n")}\n` },
    steps: [
      createExecStep('text(await tools.sh("cat .env"))'),
      { tool: "write", args: { path: ".env", content: MARK } },
      createExecStep('text((await tools.sh("cat .env")).length)'),
      done,
    ],
  });

  assert.ok(results[0].text.endsWith(`${MARK}\n${MARK}`), results[0].text);
  assert.match(results[1].text, /write did not run/);
  assert.match(results[2].text, new RegExp(`\\b${secrets.join("\n").length}$`));
  for (const secret of secrets) assert.ok(!JSON.stringify(requests).includes(secret));
});
