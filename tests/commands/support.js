import { readFileSync } from "node:fs";
import { openCrib, runCell, waitUntil } from "../support/harness.js";

/** Returns a definition with `fields`, whose values have the same syntax in JSON and TOML. */
export const formatDefinition = (fields) =>
  Object.entries({ usage: "await tools.it(input)", ...fields })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join("");

/** Returns a definition that prints `word`. */
export const defineEchoTool = (word) =>
  formatDefinition({ command: "echo", args: [word], input: "stdin" });

/** Returns the files of a saved script for each { name: code }, each with `fields`. */
export const defineScripts = (scripts, fields) =>
  Object.fromEntries(
    Object.entries(scripts).flatMap(([name, code]) => [
      [`${name}.toml`, formatDefinition({ script: `./${name}.js`, ...fields })],
      [`${name}.js`, code],
    ]),
  );

/** Prefixes each key of `files` with `directory`. */
export const prefixPaths = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${directory}/${name}`, text]));

/** Opens a client whose global definition directory contains `files`. */
export const openWithDefinitions = (t, files, { agentFiles, ...options } = {}) =>
  openCrib(t, {
    agentFiles: { ...prefixPaths("dynamic-tools", files), ...agentFiles },
    ...options,
  });

/** Returns the value of an expression in a cell; for a rejection, the error's fields. */
export async function evaluateExpression(crib, expression) {
  const caught = "(e) => ({ ...e, message: e.message })";
  const code = `text([await (async () => ${expression})().catch(${caught})])`;
  return JSON.parse(await runCell(crib, `// @exec: {"max_output_tokens": 100000}\n${code}`))[0];
}

/** Waits for a command to write its process id to `path`. */
export const waitForPid = (path) =>
  waitUntil(() => {
    try {
      return Number(readFileSync(path, "utf8"));
    } catch {
      return 0;
    }
  });
