// The features of a session, by size. createFeature(size) returns the command tools, a function
// that runs the feature on a frontend, and the expected text. `session` marks features that the CLI
// lacks.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeAgentDir, PRAGMA } from "../support/crib.js";
import { generateCatalog, generateIssuesJson, generateSourceFile } from "./data.js";

const ECHO = { command: "/bin/echo" };
const runConcurrently = (count, createPromise) =>
  Promise.all(Array.from({ length: count }, (_, i) => createPromise(i)));

/** Defines a feature that runs one cell, whose source differs in each run. */
const defineCellFeature = (code, expected, tools) => ({
  tools,
  run: (frontend) => frontend.exec(`${PRAGMA}${code}\n// ${Math.random()}`),
  expected,
});

export const features = {
  empty: {
    formatTitle: () => "Print one word",
    createFeature: () => defineCellFeature('text("hello");', "hello"),
  },

  source: {
    formatTitle: (kb) => `Source of ${kb} KB`,
    usual: 20,
    createFeature(kb) {
      const functions = generateSourceFile(kb * 1000).replaceAll("export ", "");
      return defineCellFeature(`${functions}\ntext("has " + step7.name);`, "has step7");
    },
  },

  inputs: {
    formatTitle: (kb) => `Input of ${kb} KB`,
    usual: 10,
    createFeature(kb) {
      const patch = generateSourceFile(kb * 1000);
      const run = (frontend) =>
        frontend.exec('text(inputs.patch.length + " characters")', { patch });
      return { run, expected: `${patch.length} characters` };
    },
  },

  result: {
    formatTitle: (kb) => `A command's ${kb} KB of JSON`,
    usual: 500,
    createFeature(kb) {
      const json = generateIssuesJson(kb * 1000);
      const path = join(makeAgentDir(), "issues.json");
      writeFileSync(path, json);
      const code = `text(JSON.parse(await tools.cat(${JSON.stringify(path)})).length + " issues");`;
      const cat = { command: "/bin/cat", max_output_bytes: json.length };
      return defineCellFeature(code, `${JSON.parse(json).length} issues`, { cat });
    },
  },

  output: {
    formatTitle: (lines) => `Print ${lines} lines`,
    usual: 300,
    createFeature: (lines) =>
      defineCellFeature(
        `for (let i = 1; i <= ${lines}; i++) text(("line " + i).padEnd(100, "."));`,
        `line ${lines / 2}.`,
      ),
  },

  "in-turn": {
    formatTitle: (count) => `${count} commands in turn`,
    usual: 10,
    createFeature: (count) =>
      defineCellFeature(
        `let n = 0; while (n < ${count}) n = Number(await tools.echo(n + 1)); text(n + " calls");`,
        `${count} calls`,
        { echo: ECHO },
      ),
  },

  "at-once": {
    formatTitle: (count) => `${count} commands at once`,
    usual: 10,
    createFeature: (count) =>
      defineCellFeature(
        `const all = await Promise.all(Array.from({ length: ${count} }, (_, i) => tools.echo(i)));
         text(all.filter((reply, i) => Number(reply) === i).length + " calls");`,
        `${count} calls`,
        { echo: ECHO },
      ),
  },

  "live-cells": {
    formatTitle: (count) => `${count} live cells: yield, then wait`,
    usual: 4,
    session: true,
    createFeature: (count) => ({
      async run(frontend) {
        const code = 'yield_control(); await new Promise((r) => setTimeout(r, 5)); text("woke");';
        const replies = await runConcurrently(count, () => frontend.exec(code));
        const ends = await runConcurrently(count, (i) =>
          frontend.wait(replies[i].match(/cell ID (\w+)/)[1]),
        );
        return `${ends.filter((text) => text.includes("woke")).length} cells`;
      },
      expected: `${count} cells`,
    }),
  },

  store: {
    formatTitle: (kb) => `Store ${kb} KB, load it in the next cell`,
    usual: 100,
    session: true,
    createFeature: (kb) => ({
      async run(frontend) {
        await frontend.exec(`store("rows", Array(${kb * 10}).fill({ name: "x".repeat(88) }));`);
        return frontend.exec('text(load("rows").length + " rows");');
      },
      expected: `${kb * 10} rows`,
    }),
  },

  recall: {
    formatTitle: (kb) => `Print ${kb} KB, recall it uncut`,
    usual: 100,
    session: true,
    createFeature: (kb) => ({
      async run(frontend) {
        await frontend.exec(`text("x".repeat(${kb * 1000}));`);
        return frontend.exec('text((await recall()).output.trim().length + " characters");');
      },
      expected: `${kb * 1000} characters`,
    }),
  },

  files: {
    formatTitle: (count) => `One call among ${count} TOML files`,
    usual: 100,
    createFeature: (count) =>
      defineCellFeature(
        'text(await tools.tool_7("found"));',
        "found",
        generateCatalog(count, ECHO),
      ),
  },

  search: {
    formatTitle: (count) => `Search ${count} tools`,
    usual: 200,
    createFeature: (count) => ({
      tools: generateCatalog(count, ECHO),
      run: (frontend) => frontend.search("export the builds of service 131"),
      expected: "tool_131",
    }),
  },

  discover: {
    formatTitle: (count) => `Search, describe and call among ${count}`,
    usual: 200,
    createFeature: (count) =>
      defineCellFeature(
        `const [{ name }] = await searchTools("export the builds of service 131");
         text(await tools[name]((await describeTool(name)).includes(name) && "called " + name));`,
        "called tool_131",
        generateCatalog(count, ECHO),
      ),
  },
};
