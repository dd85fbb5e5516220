// A Pi extension for the spawned agent. Another extension's pending handler or open handle can keep
// Pi alive after it has settled, and spawn_agent would then never return.
import { writeSync } from "node:fs";

const EXIT_TIMEOUT_MS = 10_000;

export default function registerExitTimeout(pi) {
  let lastMessage;
  let isReportPrinted = false;
  let timer;

  function exitWithReport() {
    const { content = [], stopReason, errorMessage } = lastMessage ?? {};
    const failed = stopReason !== "stop";
    if (!isReportPrinted) {
      if (failed) writeSync(2, `${errorMessage ?? `The turn ended with ${stopReason}.`}\n`);
      else for (const { type, text } of content) if (type === "text") writeSync(1, `${text}\n`);
    }
    process.exit(failed ? 1 : 0);
  }

  pi.on("agent_start", () => clearTimeout(timer));
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") lastMessage = message;
  });
  pi.on("agent_settled", () => {
    timer = setTimeout(exitWithReport, EXIT_TIMEOUT_MS).unref();
  });
  // Pi prints the report before it emits this event.
  pi.on("session_shutdown", () => {
    isReportPrinted = true;
  });
}
