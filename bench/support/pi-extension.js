// Loaded into Pi by bench/pi.js: the tools that its scripts call, and a timer on each call.

import { writeFileSync } from "node:fs";

const createIssue = (id) => ({
  id,
  title: `Issue ${id}: "module" fails`,
  state: id % 4 ? "closed" : "open",
});
const createLogLine = (id) =>
  `2026-01-01T00:00:00Z ${id % 4 ? "INFO" : "ERROR"} GET /items/${id} took=5ms`;

/** Memoizes the result for each input, so that only the warm-up computes it. */
function memoizeResults(make) {
  const answers = new Map();
  return (input) => answers.get(input) ?? answers.set(input, make(input)).get(input);
}

const generateItems = (count, make) => Array.from({ length: Number(count) }, (_, id) => make(id));
const tools = {
  echo: (input) => input,
  issues: memoizeResults((count) => JSON.stringify(generateItems(count, createIssue))),
  log: memoizeResults((count) => generateItems(count, createLogLine).join("\n")),
};

export default function (pi) {
  for (const [name, run] of Object.entries(tools)) {
    pi.registerTool({
      name,
      label: name,
      description: name,
      parameters: { type: "object", properties: { input: { type: "string" } } },
      exposure: "deferred",
      execute: async (_id, { input }) => ({
        content: [{ type: "text", text: run(input) }],
        details: {},
      }),
    });
  }

  const times = {};
  let start;
  let nestedMs = 0; // for which at least one nested call was open
  let open = 0;
  pi.on("tool_execution_start", ({ parentToolCallId }) => {
    if (!parentToolCallId) [start, nestedMs] = [performance.now(), 0];
    else if (open++ === 0) nestedMs -= performance.now();
  });
  pi.on("tool_execution_end", ({ parentToolCallId, toolCallId }) => {
    if (!parentToolCallId) times[toolCallId] = { ms: performance.now() - start, nestedMs };
    else if (--open === 0) nestedMs += performance.now();
  });
  pi.on("session_shutdown", () => writeFileSync(process.env.TIMES_FILE, JSON.stringify(times)));
}
