// Abandoned HTTP sessions and contexts with large results: the host's memory levels off at
// client_memory_mb. SOAK_ROUNDS=160 SOAK_BUDGET_MB=256 SOAK_RESULT_MB=20 gives the long form.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createFixture,
  createInitializeRequest,
  createLegacyRequest,
  createModernCall,
  getResultText,
  LONG_YIELD_PRAGMA,
  sendHttpRequest,
  serveHttp,
} from "../server/support.js";
import { defineShellTool, readProcFile } from "../support/harness.js";

const ROUND_COUNT = Number(process.env.SOAK_ROUNDS ?? 48);
const BUDGET_MB = Number(process.env.SOAK_BUDGET_MB ?? 16);
const RESULT_MB = Number(process.env.SOAK_RESULT_MB ?? 2);

// Buffers of the cell in progress, and free space in the heap.
const MARGIN_MB = 8 + 4 * RESULT_MB;

const getResidentMb = (pid) => readProcFile(pid, "status").match(/^VmRSS:\s+(\d+)/m)[1] / 1024;

test("abandoned sessions and contexts stay within client_memory_mb", async (t) => {
  const resultBytes = RESULT_MB << 20;
  const place = createFixture(t, {
    files: {
      "toolcrib.toml": `[limits]\nclient_memory_mb = ${BUDGET_MB}`,
      "dynamic-tools/large.toml": defineShellTool(
        `head -c ${resultBytes} /dev/zero | tr '\\0' x`,
        `max_output_bytes = ${2 * resultBytes}`,
      ),
    },
  });
  const { url, child } = await serveHttp(place);
  await sendHttpRequest(url, createModernCall("exec", { code: `${LONG_YIELD_PRAGMA}text(1)` }));
  if (readProcFile(child.pid, "maps").includes("libasan")) {
    return t.skip("AddressSanitizer keeps freed memory resident");
  }

  const execInContext = (code) => sendHttpRequest(url, createModernCall("exec", { code }));
  async function execInSession(code) {
    const headers = {
      "mcp-session-id": (await sendHttpRequest(url, createInitializeRequest())).headers[
        "mcp-session-id"
      ],
    };
    return sendHttpRequest(
      url,
      createLegacyRequest("tools/call", { name: "exec", arguments: { code } }),
      { headers },
    );
  }

  const baselineMb = getResidentMb(child.pid);
  const samples = [];
  for (let round = 0; round < ROUND_COUNT; round++) {
    const store = round % 3 === 0 ? 'store("k", result);' : "";
    const exec = round % 2 === 0 ? execInContext : execInSession;
    const { result } = await exec(
      `${LONG_YIELD_PRAGMA}const result = await tools.large(""); ${store} text(result.length)`,
    );
    assert.match(getResultText(result), new RegExp(`^Script completed\\s+${resultBytes}`));
    samples.push(Math.round(getResidentMb(child.pid) - baselineMb));
  }

  const peakMb = Math.max(...samples);
  const everyEighth = samples.filter((_, index) => (index + 1) % (ROUND_COUNT >> 3) === 0);
  t.diagnostic(`baseline ${Math.round(baselineMb)} MB, peak growth ${peakMb} MB: ${everyEighth}`);
  assert.ok(peakMb > BUDGET_MB / 2, `the budget was not reached: ${samples}`);
  assert.ok(peakMb < BUDGET_MB + MARGIN_MB, `resident growth in MB: ${samples}`);
});
