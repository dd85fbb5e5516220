// Reads the resource usage of processes from /proc. A process that has exited counts as 0.
import { readdirSync, readFileSync } from "node:fs";
import { computeSum } from "./timing.js";

function readIfRunning(readText, fallback) {
  try {
    return readText();
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return fallback;
    throw error;
  }
}

const readText = (path) => readIfRunning(() => readFileSync(path, "utf8"), "");
const listThreads = (pid) =>
  readIfRunning(() => readdirSync(`/proc/${pid}/task`), []).map((id) => `/proc/${pid}/task/${id}`);

/** Returns `pid` and all its descendants. */
export function listProcessTree(pid) {
  const children = listThreads(pid).flatMap(
    (path) => readText(`${path}/children`).match(/\d+/g) ?? [],
  );
  return [pid, ...children.map(Number).flatMap(listProcessTree)];
}

/** Returns the proportional set size: a shared page is divided among the processes that map it. */
export function readPssMiB(pids) {
  const readPssKiB = (pid) =>
    Number(readText(`/proc/${pid}/smaps_rollup`).match(/^Pss:\s+(\d+)/m)?.[1] ?? 0);
  return computeSum(pids.map(readPssKiB)) / 1024;
}

/** Returns the CPU time of the live threads of `pids`. */
export function readCpuMs(pids) {
  const readCpuNanoseconds = (path) => Number(readText(`${path}/schedstat`).split(" ")[0]);
  return computeSum(pids.flatMap(listThreads).map(readCpuNanoseconds)) / 1e6;
}
