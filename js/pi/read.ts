// Pi's read tool truncates a file for the model. A cell needs all of it, or it would count, search
// or write back only the start.

import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { ReadToolDetails } from "@earendil-works/pi-coding-agent";
import {
  createTextOutcome,
  type ExecuteTool,
  getResultText,
  removeNotice,
  type ToolOutcome,
} from "./tool-outcome.ts";

export interface ReadInput {
  path: string;
  offset?: number | null;
  limit?: number | null;
}

/** Pi reads the whole file for each page, so the read time is quadratic in the page count. */
const MAX_PAGE_COUNT = 100;

/** Pi decodes each invalid byte as U+FFFD, which only the file can tell from a real one. */
async function assertLossless(text: string, path: string, cwd: string): Promise<void> {
  if (!text.includes("\uFFFD")) return;
  if (await readFile(resolve(cwd, path)).then(isUtf8, () => false)) return;
  throw new Error(
    `${path} is not UTF-8, so writing its text back would corrupt it. Change it with bash. To only inspect it, pass offset: 1.`,
  );
}

/** Calls `read` for each page of the range in `input`, and returns the pages as one outcome. */
export async function readAllPages(
  input: ReadInput,
  read: ExecuteTool<ReadInput>,
  cwd: string,
): Promise<ToolOutcome> {
  const pages: string[] = [];

  for (let range = input; ;) {
    const outcome = await read(range);
    if (outcome.isError) return outcome;

    // The text comes from `content`, because that is what other extensions have filtered.
    const text = getResultText(outcome.result);
    const truncation = (outcome.result.details as ReadToolDetails | undefined)?.truncation;
    if (!truncation?.truncated) {
      const fullText = [...pages, text].join("\n");
      if (!input.offset && !input.limit) await assertLossless(fullText, input.path, cwd);
      return pages.length === 0 ? outcome : createTextOutcome(fullText);
    }

    const { totalLines, maxLines, totalBytes, maxBytes, outputLines } = truncation;
    const offset = Math.max(Number(range.offset ?? 1), 1);
    if (truncation.firstLineExceedsLimit) {
      throw new Error(
        `Line ${offset} of ${input.path} exceeds the ${maxBytes} bytes that read can return. Use bash with cat.`,
      );
    }
    if (pages.length + Math.max(totalLines / maxLines, totalBytes / maxBytes) > MAX_PAGE_COUNT) {
      throw new Error(
        `${input.path} exceeds the ${MAX_PAGE_COUNT} pages that one read can return. Pass offset and limit, or use bash.`,
      );
    }
    pages.push(removeNotice(text));
    range = { ...range, offset: offset + outputLines };
    if (range.limit) range.limit -= outputLines;
  }
}
