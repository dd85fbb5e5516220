// Makes the toolcrib program available in Pi, where `pi install` does not put it on PATH.

import { execFile } from "node:child_process";
import { delimiter, dirname, resolve } from "node:path";
import { type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { findBinary } from "../binary.ts";
import { showMessage } from "./terminal.ts";

/** A word, in which single or double quotes protect spaces. */
const WORD = /(?:"[^"]*"|'[^']*'|\S)+/g;

/** Pi's `bash` and `!` inherit this. The directory comes last, so that it shadows no command. */
export function addProgramToPath(): void {
  const directory = dirname(resolve(findBinary()));
  const directories = process.env.PATH?.split(delimiter) ?? [];
  if (!directories.includes(directory))
    process.env.PATH = [...directories, directory].join(delimiter);
}

export function splitWords(line: string): string[] {
  return (line.match(WORD) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

/** Runs the program without a shell, and shows its output to the user only. */
export function runProgram(ctx: ExtensionContext, args: string[]): Promise<void> {
  const options = { cwd: ctx.cwd, env: { ...process.env, PI_CODING_AGENT_DIR: getAgentDir() } };

  return new Promise((resolve) => {
    execFile(findBinary(), args, options, (error, stdout, stderr) => {
      const output = `${stdout}${stderr}`.trimEnd() || error?.message;
      showMessage(ctx, output ?? `toolcrib ${args[0]} succeeded.`, error ? "warning" : "info");
      resolve();
    }).stdin?.end();
  });
}
