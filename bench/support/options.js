// The command line that the benchmarks share: `[--rounds N] [--alone] [CASE...]`.
import { parseArgs } from "node:util";

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string" }, alone: { type: "boolean" } },
  allowPositionals: true,
});

/** The number of timed runs, if `--rounds` is set. */
export const rounds = values.rounds && Number(values.rounds);

/** Whether to skip the peers, as when profiling. */
export const withoutPeers = values.alone ?? false;

/** Whether this run is the complete benchmark, so that its results can be published. */
export const isFullRun = process.argv.length === 2;

/** Returns the entries of `cases` that the command line selects. */
export function selectCases(cases) {
  const unknown = positionals.find((name) => !Object.hasOwn(cases, name));
  if (unknown) {
    console.error(`There is no case "${unknown}". Choose from: ${Object.keys(cases).join(", ")}`);
    process.exit(2);
  }
  return positionals.length > 0 ? positionals.map((name) => cases[name]) : Object.values(cases);
}
