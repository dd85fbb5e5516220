// A user who is not root, with an empty home directory and nothing of this checkout on PATH.
import { execFile } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";

const runProgram = promisify(execFile);
const NOBODY_ID = 65534;
const identity = process.getuid() === 0 ? { uid: NOBODY_ID, gid: NOBODY_ID } : {};

export class UnprivilegedUser {
  #tempDirectory = realpathSync(mkdtempSync(join(tmpdir(), "toolcrib-install-")));
  home = join(this.#tempDirectory, "home");

  static async create() {
    const user = new UnprivilegedUser();
    chmodSync(user.#tempDirectory, 0o755);
    mkdirSync(user.home);
    await user.takeOwnership(user.home);

    user.nodeDirectory = join(await user.makeReadable(dirname(dirname(process.execPath))), "bin");
    user.env = {
      HOME: user.home,
      PATH: `${user.nodeDirectory}:/usr/local/bin:/usr/bin:/bin`,
      npm_config_offline: "true",
      npm_config_update_notifier: "false",
    };
    return user;
  }

  /** Resolves to a path at which the user can read `directory`, which may be in root's home. */
  async makeReadable(directory) {
    try {
      await runProgram("/bin/ls", [directory], { ...identity, cwd: "/" });
      return directory;
    } catch {
      const copy = join(this.#tempDirectory, basename(directory));
      const script = 'cp -al "$0" "$1" || cp -aT --remove-destination "$0" "$1"';
      await runProgram("sh", ["-c", script, directory, copy]);
      return copy;
    }
  }

  /** Makes the user the owner of everything under `path`. */
  async takeOwnership(path) {
    if (identity.uid) await runProgram("chown", ["-hR", `${NOBODY_ID}:${NOBODY_ID}`, path]);
  }

  /** Runs a program and resolves to `{ stdout, stderr }`, or rejects with both if it fails. */
  run([program, ...args], { cwd = this.home, env } = {}) {
    const options = { ...identity, cwd, env: { ...this.env, ...env }, maxBuffer: 2 ** 26 };
    const running = runProgram(program, args, options);
    running.child.stdin.end();
    return running;
  }

  removeFiles() {
    rmSync(this.#tempDirectory, { recursive: true, force: true });
  }
}
