// Runs the real `pi` in a real terminal: a dedicated tmux server.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { isRunning, waitUntil, writeFiles } from "./harness.js";
import { PI, preparePiEnvironment } from "./pi-driver.js";

const CONFIG = `set -g extended-keys on
set -g status off
set -g default-terminal tmux-256color
`;

/** Takes the options of preparePiEnvironment(), of which `root` is required. Call close() on the result. */
export async function openPiTerminal({ columns = 100, rows = 100, ...options }) {
  const stage = await preparePiEnvironment(options);
  const env = { ...stage.env, LANG: "C.UTF-8", COLORTERM: "truecolor" };
  const server = ["-S", join(options.root, "tmux"), "-f", join(options.root, "tmux.conf")];
  const runTmux = (...args) =>
    execFileSync("tmux", [...server, ...args], { env, encoding: "utf8" });

  writeFiles(options.root, { "tmux.conf": CONFIG });
  const pane = ["-x", String(columns), "-y", String(rows), "-c", stage.cwd];
  const pid = Number(
    runTmux("new-session", "-dP", "-F", "#{pane_pid}", ...pane, PI, ...stage.args),
  );

  const terminal = {
    runTmux,
    model: stage.model,

    /** Returns the screen content; with `styled`, including colors as escape sequences. */
    captureScreen: ({ styled = false } = {}) =>
      runTmux("capture-pane", "-p", ...(styled ? ["-eN"] : [])),

    /** Resolves to the screen, once that matches `pattern`. */
    async waitForScreen(pattern) {
      await waitUntil(() => pattern.test(terminal.captureScreen())).catch(() => {
        throw new Error(`${pattern} did not appear:\n${terminal.captureScreen()}`);
      });
      return terminal.captureScreen();
    },

    /** Sends keys by their tmux names, such as "C-o". */
    pressKeys: (...keys) => runTmux("send-keys", ...keys),

    typeText: (text) => runTmux("send-keys", "-l", text),

    async submitLine(line) {
      terminal.typeText(line);
      await waitUntil(() => terminal.captureScreen().includes(line));
      terminal.pressKeys("Enter");
    },

    async close() {
      runTmux("kill-server");
      await waitUntil(() => !isRunning(pid));
      stage.close();
    },
  };
  return terminal;
}
