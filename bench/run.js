// run.js [PART [ARGUMENT...]]: runs one benchmark, or all of them into build/benchmark.md.
// $SETS names the directory of retrieval sets for the search benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, totalmem } from "node:os";
import { join } from "node:path";
import { buildDir } from "./support/crib.js";

const PARTS = [
  "tasks",
  "cells",
  "lifetime",
  "termination",
  "commands",
  "frontends",
  "pi",
  "gateway",
  "shared-servers",
  "search",
  "search-replies",
  "examples",
];

/** Streams the benchmark's output to the terminal, and resolves to that output. */
async function runPart(part, args) {
  const sets = part.startsWith("search") && process.env.SETS ? [process.env.SETS] : [];
  const script = join(import.meta.dirname, `${part}.js`);
  const child = spawn(process.execPath, [script, ...sets, ...args], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  let output = "";
  child.stdout.setEncoding("utf8").on("data", (chunk) => {
    output += chunk;
    process.stdout.write(chunk);
  });

  const [status] = await once(child, "close");
  if (status === 0) return output;
  process.exitCode = 1;
  return `${output}**bench/${part}.js failed.**\n\n`;
}

async function runAll() {
  const gib = Math.round(totalmem() / 2 ** 30);
  let report =
    `## Benchmarks\n\n${cpus()[0].model}, ${availableParallelism()} cores, ${gib} GiB; ` +
    `Node ${process.versions.node}; load ${loadavg()[0].toFixed(1)} at the start.\n\n`;
  process.stdout.write(report);
  for (const part of PARTS) report += await runPart(part, []);

  const path = join(buildDir, "benchmark.md");
  writeFileSync(path, report);
  console.log(`The report is in ${path}${process.exitCode ? ", and a part of it failed" : ""}.`);
}

const [part, ...args] = process.argv.slice(2);
if (part === undefined) {
  await runAll();
} else if (PARTS.includes(part)) {
  await runPart(part, args);
} else {
  console.error(`There is no benchmark "${part}". Choose from: ${PARTS.join(", ")}`);
  process.exitCode = 2;
}
