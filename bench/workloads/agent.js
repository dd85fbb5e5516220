// Cells like those that coding agents write, at the sizes that they usually have.
import { generateIssuesJson, generateSourceFile, generateTestLog } from "./data.js";

const defineTool = (description, run) => ({ description, run: async (input) => run(input) });

const files = new Map(
  Array.from({ length: 40 }, (_, i) => [`src/module_${i}.js`, generateSourceFile(12_000, i + 1)]),
);
const pages = Array.from({ length: 20 }, (_, i) => generateIssuesJson(16_000, i + 1));
const testOutput = generateTestLog(300_000);

const tools = {
  list: defineTool("Lists the source files.", () => [...files.keys()].join("\n")),
  read: defineTool("Reads a file.", (path) => files.get(path)),
  write: defineTool(
    "Writes { path, text }.",
    (json) => `wrote ${JSON.parse(json).text.length} bytes`,
  ),
  test: defineTool("Runs the tests.", () => testOutput),
  issues: defineTool("Gives a page of issues and the next one's number.", (page) => {
    const next = Number(page) + 1;
    return `{"items":${pages[page]},"next":${next < pages.length ? next : null}}`;
  }),
};

export const agentWorkloads = {
  read: {
    title: "Read one file",
    code: `text(await tools.read("src/module_3.js"));`,
    tools,
  },

  write: {
    title: "Write a 20 KB file",
    code: `
      const source = \`${generateSourceFile(20_000)}\`;
      text(await tools.write(JSON.stringify({ path: "src/new.js", text: source })));`,
    tools,
  },

  rename: {
    title: "Rename across 40 files",
    code: String.raw`
      const paths = (await tools.list("")).split("\n");
      const results = await Promise.all(paths.map(async (path) => {
        const before = await tools.read(path);
        const after = before.replace(/\blegacyQuery\(/g, "query(");
        if (after === before) return path + ": unchanged";
        return path + ": " + (await tools.write(JSON.stringify({ path, text: after })));
      }));
      text(results.join("\n"));`,
    tools,
  },

  paging: {
    title: "Page through 2,000 issues",
    code: `
      const byLabel = {};
      for (let page = 0; page !== null; ) {
        const { items, next } = JSON.parse(await tools.issues(String(page)));
        for (const { labels } of items.filter((issue) => issue.state === "open"))
          for (const label of labels) byLabel[label] = (byLabel[label] ?? 0) + 1;
        page = next;
      }
      text(JSON.stringify(byLabel));`,
    tools,
  },

  // The quantified group makes toolcrib guard the cell's regexes against the backtracking limit.
  "test-log": {
    title: "Find the failures in a test log",
    code: String.raw`
      const log = (await tools.test("")).replace(/\x1b\[\d+(?:;\d+)*m/g, "");
      const lines = log.split("\n");
      lines.forEach((line, i) => {
        if (/^✖/.test(line)) text(line + " " + lines[i + 1].match(/at (\S+):(\d+)/).slice(1));
      });
      text(lines.filter((line) => /^✔/.test(line)).length + " passed");`,
    tools,
  },
};
