// Runs the official MCP conformance suite, and compares its results with the documented exemptions.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "./harness.js";

const suite = join(root, "node_modules/@modelcontextprotocol/conformance/dist/index.js");

/** The scenarios and single checks that `page` lists as not applying, as patterns. */
function readExemptions(page) {
  const [, section] = readFileSync(join(root, page), "utf8").split("## Conformance");
  const firstCells = section.match(/^\| `[^|]*/gm).join("");
  return [...firstCells.matchAll(/`(.+?)`/g)].map(
    ([, glob]) => new RegExp(`^${glob.replaceAll("*", ".*")}$`),
  );
}

function readChecks(directory) {
  return readdirSync(directory, { recursive: true })
    .filter((path) => path.endsWith("checks.json"))
    .flatMap((path) => {
      const [, scenario] = dirname(path).match(/^(?:server-)?(.*)-\d{4}-\d\d-\d\dT/);
      const checks = JSON.parse(readFileSync(join(directory, path), "utf8"));
      return checks.map((check) => ({ scenario, ...check }));
    });
}

/** Of the checks that apply: the `faults`, warnings included, and the scenarios that `passed` one. */
export async function runConformance(args, { outputDirectory, page }) {
  const command = [suite, ...args, "-o", outputDirectory];
  await once(execFile(process.execPath, command, { maxBuffer: 1 << 26 }), "close");

  const exemptions = readExemptions(page);
  const checks = readChecks(outputDirectory).filter(
    ({ scenario, id }) => !exemptions.some((pattern) => pattern.test(scenario) || pattern.test(id)),
  );
  const filterByStatus = (...statuses) => checks.filter(({ status }) => statuses.includes(status));
  return {
    faults: filterByStatus("FAILURE", "WARNING").map(
      ({ scenario, id, errorMessage }) => `${scenario}: ${id}: ${errorMessage}`,
    ),
    passed: [...new Set(filterByStatus("SUCCESS").map(({ scenario }) => scenario))].sort(),
  };
}
