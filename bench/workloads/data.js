// Deterministic generators of mock tool results.

/** Returns pick(n), which generates a seeded random integer from 0 to n - 1. */
function createPicker(seed) {
  let state = seed;
  return (n) => {
    state = (state * 48271) % 2147483647;
    return state % n;
  };
}

/** Joins line(index, pick) until the text has `size` characters. */
function generateText(size, separator, line, seed = 1) {
  const pick = createPicker(seed);
  const lines = [];
  for (let length = 0; length < size; length += lines.at(-1).length + separator.length) {
    lines.push(line(lines.length, pick));
  }
  return lines.join(separator);
}

/** Generates a JSON array of an issue tracker's issues. */
export function generateIssuesJson(size, seed = 1) {
  const formatIssue = (id, pick) =>
    JSON.stringify({
      id,
      title: `Issue ${id}: "module_${pick(900)}" fails after upgrade`,
      state: pick(3) ? "open" : "closed",
      author: { login: `user${pick(500)}`, bot: pick(20) === 0 },
      labels: [`area/${pick(12)}`, `priority/${pick(4)}`],
      comments: pick(40),
      score: pick(100000) / 100,
    });
  return `[${generateText(size, ",", formatIssue, seed)}]`;
}

export const generateServerLog = (size) =>
  generateText(size, "\n", (i, pick) => {
    const time = new Date(Date.UTC(2026, 0, 1) + i * 137).toISOString();
    const level = ["INFO", "INFO", "INFO", "DEBUG", "DEBUG", "INFO", "WARN", "ERROR"][pick(8)];
    const status = level === "ERROR" ? 500 + pick(4) : 200;
    const request = `[svc-${pick(9)}] GET /api/v1/items/${pick(99999)}`;
    return `${time} ${level} ${request} status=${status} took=${pick(2000)}ms`;
  });

/** Generates a test runner's output, with Unicode symbols and ANSI color codes. */
export const generateTestLog = (size) =>
  generateText(size, "\n", (i, pick) => {
    const name = `suite ${pick(40)} › handles case ${i}`;
    if (pick(200) > 0) return `\x1b[32m✔\x1b[0m ${name} (${pick(300)} ms)`;
    return `\x1b[31m✖\x1b[0m ${name}\n    at src/module_${pick(90)}.ts:${pick(400)}:${pick(80)}`;
  });

export const generateSourceFile = (size, seed = 1) =>
  generateText(
    size,
    "\n",
    (i, pick) =>
      `export function step${i}(input) {\n  const rows = ${pick(25) ? "query" : "legacyQuery"}` +
      `("table_${pick(50)}", input);\n  return rows.slice(0, ${pick(100)});\n}\n`,
    seed,
  );

const VERBS = ["Lists", "Creates", "Deletes", "Updates", "Searches", "Exports", "Archives"];
const NOUNS = ["invoices", "users", "tickets", "builds", "alerts", "files", "meetings", "orders"];

/** Generates `count` tools, as `{ name: { description, ...fields } }`. */
export function generateCatalog(count, fields) {
  const describeTool = (i) =>
    `${VERBS[i % VERBS.length]} the ${NOUNS[i % NOUNS.length]} of service ${i} by id, and ` +
    "returns them as JSON.";
  return Object.fromEntries(
    Array.from({ length: count }, (_, i) => [
      `tool_${i}`,
      { description: describeTool(i), ...fields },
    ]),
  );
}
