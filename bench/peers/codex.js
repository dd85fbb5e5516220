// Codex's code-mode host: V8, in one child process for all cells. The drivers of its two wire
// protocols share this module.
import { once } from "node:events";
import { fileURLToPath } from "node:url";

/** The yield timeout is long, so that no timed cell needs a wait request. */
export const YIELD_MS = 60_000;

export function findHostPath(packageName) {
  const program = "vendor/x86_64-unknown-linux-musl/bin/codex-code-mode-host";
  return fileURLToPath(new URL(program, import.meta.resolve(`${packageName}/package.json`)));
}

/** Monitors a host process. `exited` resolves to an error that describes its exit. */
export function watchHost(child) {
  let stderr = "";
  child.stderr.on("data", (chunk) => {
    stderr = (stderr + chunk).slice(0, 4096);
  });
  for (const pipe of child.stdio) pipe?.on("error", () => {}); // `exited` reports it

  const exited = once(child, "close").then(
    ([code, signal]) => new Error(`the host exited (${signal ?? code}): ${stderr.trim()}`),
    (error) => error,
  );
  return {
    exited,
    listPids: () => [child.pid],
    close() {
      child.kill("SIGKILL");
      return exited;
    },
  };
}

/**
 * Runs a cell to completion. `wire` has execute(onStarted), wait(cellId) and terminate(cellId),
 * each of which resolves to `{ state: "yielded" | "terminated" | "completed", texts, error }`.
 */
export async function runCellToCompletion(wire, signal) {
  const texts = [];
  let cellId;
  const terminateCell = () => wire.terminate(cellId).catch(() => {});
  const createResult = (error) => ({
    ok: error === undefined,
    text: texts.flat().join("\n"),
    error,
  });

  signal?.addEventListener("abort", terminateCell);
  try {
    let outcome = await wire.execute((id) => {
      cellId = id;
    });
    for (; ; outcome = await wire.wait(cellId)) {
      texts.push(outcome.texts);
      if (outcome.state === "terminated") return createResult("terminated");
      if (outcome.state === "completed") return createResult(outcome.error);
    }
  } catch (error) {
    return createResult(error.message);
  } finally {
    signal?.removeEventListener("abort", terminateCell);
  }
}

/** Returns a consumer of chunks that calls onFrame(body), in time linear in the bytes read. */
export function createFrameReader(headerSize, readBodySize, onFrame) {
  let chunks = [];
  let have = 0;
  let need = headerSize;

  return (chunk) => {
    chunks.push(chunk);
    have += chunk.length;
    if (have < need) return;

    let data = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    for (;;) {
      need = headerSize + (data.length >= headerSize ? readBodySize(data) : 0);
      if (data.length < need) break;
      onFrame(data.subarray(headerSize, need));
      data = data.subarray(need);
    }
    chunks = data.length > 0 ? [data] : [];
    have = data.length;
  };
}
