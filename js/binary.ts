// Locates the toolcrib program, and builds it on first use in a source install.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const resolvePackagePath = (path: string): string =>
  fileURLToPath(new URL(`../${path}`, import.meta.url));
const PACKAGE_BINARY = resolvePackagePath("build/toolcrib");

export function findBinary(): string {
  return process.env.TOOLCRIB_BINARY || PACKAGE_BINARY;
}

/**
 * Resolves to the program's path. If the install did not build it, as with a local path, calls
 * `onBuild` and builds it. Rejects with the build's stderr, which names any missing package.
 */
export async function ensureBinary(onBuild?: () => void): Promise<string> {
  const binary = findBinary();
  if (process.env.TOOLCRIB_BINARY || existsSync(binary)) return binary;

  onBuild?.();
  return new Promise((resolve, reject) => {
    execFile(
      resolvePackagePath("scripts/build"),
      { maxBuffer: Infinity },
      (error, _stdout, stderr) => {
        if (!error) resolve(binary);
        else reject(new Error(`Could not build toolcrib.\n${stderr.trim() || error.message}`));
      },
    );
  });
}
