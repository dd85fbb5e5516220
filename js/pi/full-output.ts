// Pi's built-in tools truncate their output for the model. A cell would mistake the remainder for
// the whole, so it gets the full output or an error.

import { readFile, stat } from "node:fs/promises";
import type {
  BashToolDetails,
  FindToolDetails,
  GrepToolDetails,
  LsToolDetails,
} from "@earendil-works/pi-coding-agent";
import { type ReadInput, readAllPages } from "./read.ts";
import {
  createTextOutcome,
  type ExecuteTool,
  getResultText,
  removeNotice,
  type ToolOutcome,
} from "./tool-outcome.ts";

interface BashOutput {
  output: string;
  truncated: boolean;
  full_output_path?: string;
  exit_code: number;
}

interface ListInput {
  limit?: number | null;
}

type ListDetails = GrepToolDetails & FindToolDetails & LsToolDetails;

const MAX_BASH_OUTPUT_MB = 32;
const OMISSION_MARKER = /\n\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n\n/;

/** More entries than fit in the 50 KB that grep, find and ls return. */
const MAX_ENTRY_COUNT = 50_000;

/** Returns the output that Pi has saved, unless it is too large or an extension has filtered it. */
async function readSavedOutput(bash: BashOutput): Promise<string | undefined> {
  const path = bash.full_output_path;
  if (path === undefined || (await stat(path)).size > MAX_BASH_OUTPUT_MB * 2 ** 20)
    return undefined;

  const saved = new TextDecoder().decode(await readFile(path));
  const [head = "", tail = ""] = bash.output.split(OMISSION_MARKER);
  return saved.startsWith(head) && saved.endsWith(tail) ? saved : undefined;
}

async function completeBashOutput(outcome: ToolOutcome): Promise<ToolOutcome> {
  const { result, isError } = outcome;
  const bash = result.structuredContent as BashOutput | undefined;
  const details = result.details as BashToolDetails | undefined;

  // There is only the model's text if an extension has replaced the result.
  if (!(bash ? bash.truncated : !isError && details?.truncation?.truncated)) return outcome;

  const output = bash && (await readSavedOutput(bash));
  if (output !== undefined) {
    const structuredContent = { ...bash, output, truncated: false };
    return { result: { ...result, structuredContent }, isError };
  }
  const status = bash ? ` and exited with code ${bash.exit_code}` : "";
  const remedy = details?.fullOutputPath
    ? `Filter ${details.fullOutputPath} with another command.`
    : "Filter it within the command.";
  throw new Error(`The command ran${status}, but its output is too long for a cell. ${remedy}`);
}

function hasReachedLimit({ result }: ToolOutcome): boolean {
  const details = result.details as ListDetails | undefined;
  return Boolean(
    details?.matchLimitReached ?? details?.resultLimitReached ?? details?.entryLimitReached,
  );
}

/** Runs grep, find or ls. Only a `limit` in `input` omits entries, and then Pi's notice remains. */
async function listAllEntries(
  name: string,
  input: ListInput | undefined,
  list: ExecuteTool<ListInput | undefined>,
): Promise<ToolOutcome> {
  let outcome = await list(input);
  if (hasReachedLimit(outcome) && !input?.limit) {
    outcome = await list({ ...input, limit: MAX_ENTRY_COUNT });
  }

  const details = outcome.result.details as ListDetails | undefined;
  if (details?.truncation?.truncated) {
    throw new Error(
      `${name} found more than the ${details.truncation.maxBytes} bytes that it can return. Narrow it, pass a lower limit, or use bash.`,
    );
  }
  // Each shortened line has its own marker, and the notice would count as a match.
  return details?.linesTruncated && !hasReachedLimit(outcome)
    ? createTextOutcome(removeNotice(getResultText(outcome.result)))
    : outcome;
}

/** Runs the tool `name` by `execute`, more than once if its full output requires that. */
export function executeWithFullOutput(
  name: string,
  input: unknown,
  execute: ExecuteTool<unknown>,
  cwd: string,
): Promise<ToolOutcome> {
  switch (name) {
    case "read":
      return readAllPages(input as ReadInput, execute, cwd);
    case "bash":
      return execute(input).then(completeBashOutput);
    case "grep":
    case "find":
    case "ls":
      return listAllEntries(name, input as ListInput | undefined, execute);
    default:
      return execute(input);
  }
}
