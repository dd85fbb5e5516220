// Runs the real `pi` in a temporary directory, against the model of scripted-model.js.
//
//   const { results } = await runPiToCompletion({
//     flags: ["--tools", "+codemode"],
//     steps: [{ tool: "codemode", args: { code: "return 6 * 7" } }],
//   });

import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { writeFiles } from "./harness.js";
import { startModel } from "./scripted-model.js";

export const PI = process.env.PI_BIN ?? resolve(import.meta.dirname, "../../node_modules/.bin/pi");

/** Starts the model and creates the directories. Returns the arguments and environment for Pi. */
export async function preparePiEnvironment({
  steps = [],
  extensions = [], // paths, or builtin:<name>
  flags = [],
  agentFiles = {}, // for the agent directory, such as { "mcp.json": {...} }
  projectFiles = {}, // for the working directory
  compat = {}, // the model's `compat` in models.json
  providers = {}, // further entries of models.json
  env = {}, // Pi inherits only PATH, so it never sees the caller's credentials
  root, // a temporary directory to keep and reuse, as for --continue
  cwd,
}) {
  const tempDirectory = root ? resolve(root) : mkdtempSync(join(tmpdir(), "drive-pi-"));
  const [home, agentDir, tmp] = ["home", "agent", "tmp"].map((name) => join(tempDirectory, name));
  const model = await startModel(steps, compat);

  cwd ??= join(tempDirectory, "project");
  for (const dir of [home, tmp, cwd]) mkdirSync(dir, { recursive: true });
  writeFiles(agentDir, {
    "models.json": { providers: { ...model.config.providers, ...providers } },
    ...agentFiles,
  });
  writeFiles(cwd, projectFiles);

  const sources = extensions.map((path) => (path.startsWith("builtin:") ? path : resolve(path)));
  return {
    model,
    agentDir,
    cwd,
    args: ["--model", "scripted/model", ...sources.flatMap((source) => ["-e", source]), ...flags],
    env: {
      PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
      HOME: home,
      TMPDIR: tmp,
      PI_CODING_AGENT_DIR: agentDir,
      PI_OFFLINE: "1",
      ...env,
    },
    close() {
      model.close();
      if (!root) rmSync(tempDirectory, { recursive: true, force: true });
    },
  };
}

/** A running Pi that prints its events as lines of JSON. */
class Pi {
  events = [];
  stderr = "";
  #stage;
  #child;
  #closed;
  #ended = false;
  #emitter = new EventEmitter();
  #consumed = new Set();

  constructor(stage, args, timeout = 90_000) {
    const { cwd, env } = stage;
    this.#stage = stage;
    this.#child = spawn(PI, [...stage.args, ...args], { cwd, env, timeout, killSignal: "SIGKILL" });
    this.#closed = once(this.#child, "close").finally(() => {
      this.#ended = true;
      this.#emitter.emit("event");
    });
    this.#child.stdin.on("error", () => {}); // an early exit shows in the exit code
    this.#child.stderr.setEncoding("utf8").on("data", (text) => {
      this.stderr += text;
    });

    let rest = "";
    this.#child.stdout.setEncoding("utf8").on("data", (text) => {
      const lines = text.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("{")) this.events.push(JSON.parse(line));
      this.#emitter.emit("event");
    });
  }

  get pid() {
    return this.#child.pid;
  }

  get agentDir() {
    return this.#stage.agentDir;
  }

  get requests() {
    return this.#stage.model.requests;
  }

  /** The model's results, each with Pi's `isError`, `details`, `nestedCalls` and `durationMs`. */
  get results() {
    const ends = this.events.filter(({ type }) => type === "message_end");
    const messages = new Map(ends.map(({ message }) => [message.toolCallId, message]));
    return this.#stage.model.results.map((result) => {
      const { isError, details, nestedCalls, durationMs } = messages.get(result.id) ?? {};
      return { ...result, isError, details, nestedCalls, durationMs };
    });
  }

  /** Sends a command of Pi's RPC mode. */
  send(command) {
    this.#child.stdin.write(`${JSON.stringify(command)}\n`);
  }

  /** Resolves to the first event that has all of `fields` and has not been returned before. */
  async waitForEvent(fields) {
    const matchesFields = (event) =>
      Object.entries(fields).every(([key, value]) => event[key] === value);
    for (;;) {
      const event = this.events.find((each) => matchesFields(each) && !this.#consumed.has(each));
      if (event) {
        this.#consumed.add(event);
        return event;
      }
      if (this.#ended) throw new Error(`Pi ended before ${JSON.stringify(fields)}\n${this.stderr}`);
      await once(this.#emitter, "event");
    }
  }

  /** Sends a command and resolves to the data of its response. */
  async request(command) {
    const id = crypto.randomUUID();
    this.send({ id, ...command });
    const { success, error, data } = await this.waitForEvent({ type: "response", id });
    if (!success) throw new Error(error);
    return data;
  }

  /** Sends a prompt and waits for the end of the run that it starts. */
  async prompt(message = "go") {
    await this.request({ type: "prompt", message });
    await this.waitForEvent({ type: "agent_settled" });
  }

  /** Closes Pi's input and waits for it to end. Throws what a step threw. */
  async waitForExit() {
    this.#child.stdin.end();
    try {
      const [exitCode] = await this.#closed;
      if (this.#stage.model.error) throw this.#stage.model.error;
      const { requests, results, events, stderr } = this;
      return { requests, results, events, stderr, exitCode, timedOut: this.#child.killed };
    } finally {
      this.#stage.close();
    }
  }
}

/**
 * Runs `steps` through a headless Pi; a `{ say }` step moves on to the next of `prompts`.
 * Takes the options of preparePiEnvironment(), and resolves to
 * `{ requests, results, events, stderr, exitCode, timedOut }`. The `mode` "text" gives no events.
 */
export async function runPiToCompletion({
  prompts = ["go"],
  mode = "json",
  timeoutMs,
  ...options
}) {
  return new Pi(
    await preparePiEnvironment(options),
    ["--mode", mode, "--", ...prompts],
    timeoutMs,
  ).waitForExit();
}

/** Starts Pi in RPC mode, for tests that answer dialogs, abort or stay idle. Call finish() on it. */
export async function startPi({ timeoutMs, ...options }) {
  return new Pi(await preparePiEnvironment(options), ["--mode", "rpc"], timeoutMs);
}
