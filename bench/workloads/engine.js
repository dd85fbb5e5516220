// Cells that each stress one part of a runtime. A workload is `{ title, code, tools }`; `tools` may
// be a function, which is called for each cell.
import { generateCatalog, generateIssuesJson, generateServerLog } from "./data.js";

const defineConstantTool = (description, text) => ({ description, run: async () => text });
const echo = { description: "Returns its input.", run: async (input) => input };
const issues = defineConstantTool("Lists the issues as JSON.", generateIssuesJson(5_000_000));
const manyTools = generateCatalog(2000, { run: echo.run });

const defineConcurrentCalls = (count) => ({
  title: `${count} calls at once`,
  code: `
    const calls = Array.from({ length: ${count} }, (_, i) => tools.echo(String(i)));
    const replies = await Promise.all(calls);
    text(String(replies.filter((reply, i) => reply === String(i)).length));`,
  tools: { echo },
});

export const engineWorkloads = {
  empty: { title: "Empty cell", code: ";" },

  "in-turn": {
    title: "1,000 calls in turn",
    code: `
      let sum = 0;
      for (let i = 0; i < 1000; i++) sum += Number(await tools.echo(String(i)));
      text(String(sum));`,
    tools: { echo },
  },

  "at-once": defineConcurrentCalls(100),
  "at-once-200": defineConcurrentCalls(200),

  transfer: {
    title: "Fetch 5 MB",
    code: `text(String((await tools.issues("")).length));`,
    tools: { issues },
  },

  json: {
    title: "Parse and rank 5 MB of JSON",
    code: `
      const all = JSON.parse(await tools.issues(""));
      const open = all.filter((it) => it.state === "open" && !it.author.bot);
      const comments = new Map();
      for (const { author: { login }, comments: count } of open)
        comments.set(login, (comments.get(login) ?? 0) + count);
      const authors = [...comments].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1));
      open.sort((a, b) => b.score - a.score || a.id - b.id);
      text([open.length, authors[0].join(":"), open[0].id].join(" "));`,
    tools: { issues },
  },

  regex: {
    title: "Regex over a 5 MB log",
    code: String.raw`
      const log = await tools.log("");
      let errors = 0, took = 0;
      for (const m of log.matchAll(/ERROR \[(svc-\d+)\] GET (\S+) status=(5\d\d) took=(\d+)ms/g)) {
        errors++;
        took += Number(m[4]);
      }
      const slow = log.split("\n").filter((line) => /took=1\d{3}ms$/.test(line)).length;
      text([errors, took, slow].join(" "));`,
    tools: { log: defineConstantTool("Reads the server's log.", generateServerLog(5_000_000)) },
  },

  // The edit distance of two strings of 1,500 characters: 2.25 million inner steps.
  cpu: {
    title: "CPU loop",
    code: `
      function generateWord(seed) {
        let s = "";
        while (s.length < 1500) s += "acgt"[(seed = (seed * 48271) % 2147483647) % 4];
        return s;
      }
      function computeEditDistance(a, b) {
        let above = Array.from({ length: b.length + 1 }, (_, j) => j);
        for (let i = 1; i <= a.length; i++) {
          const row = [i];
          for (let j = 1; j <= b.length; j++) {
            const cost = a[i - 1] === b[j - 1] ? 0 : 1;
            row[j] = Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + cost);
          }
          above = row;
        }
        return above[b.length];
      }
      text(String(computeEditDistance(generateWord(1), generateWord(2))));`,
  },

  output: {
    title: "Print 50 KB",
    code: `for (let i = 0; i < 500; i++) text(String(i).padEnd(100, "."));`,
  },

  catalog: { title: "2,000 tools, all of them new", code: ";", tools: manyTools },

  "new-catalog": {
    title: "2,000 tools, one of them new",
    code: `text(await tools.tool_7("found"));`,
    tools: (serial) => ({ ...manyTools, [`added_${serial}`]: echo }),
  },
};
