// The JS client: one session of cells, over command tools and the caller's own.
import { resolve } from "node:path";
import { ensureBinary } from "./binary.ts";
import {
  type ApprovalScope,
  type CallContext,
  Connection,
  type HostEvent,
  type Question,
} from "./connection.ts";

export type Item =
  { type: "text"; text: string } | { type: "image"; mimeType: string; data: string };

export interface Reply {
  status: "completed" | "failed" | "running" | "terminated";
  cellId: string;
  /** What the script printed, within the budget. */
  output: Item[];
  error?: string;
  /** The whole reply as the model sees it. */
  content: Item[];
}

/** A reply as the host sends it. */
export interface HostReply extends Omit<Reply, "output"> {
  firstOutput: number;
  outputCount: number;
  tools: string[];
}

export interface Tool {
  description?: string;
  /** A JSON Schema, for search and describeTool(). The input is not checked against it. */
  parameters?: object;
  outputSchema?: object;
  run(input: unknown, context: CallContext): unknown;
}

export interface Match {
  name: string;
  description: string;
  score: number;
}

export interface OpenOptions {
  agentDir?: string;
  cwd?: string;
  /** Additional directories of definitions, which are trusted. */
  toolDirs?: string[];
  mcpConfig?: string;
  /** Decides on a call that needs approval; `true` means "once". Without it, such calls are rejected. */
  onAsk?(
    question: Question,
    context: CallContext,
  ): boolean | ApprovalScope | Promise<boolean | ApprovalScope>;
  /** Receives warnings that the user should fix. The default emits a process warning. */
  onProblem?(message: string): void;
}

export interface ObserveOptions {
  /** Aborting an exec terminates its cell. Aborting a wait leaves it running. */
  signal?: AbortSignal;
  onNotify?(text: string, cellId: string): void;
}

export interface ExecOptions extends ObserveOptions {
  inputs?: Record<string, string>;
}

export interface WaitOptions extends ObserveOptions {
  yieldTimeMs?: number;
  maxTokens?: number;
  terminate?: boolean;
}

interface SentTool {
  description: string | undefined;
  schemas: string | undefined;
}

// The host rejects only names that map to the same identifier, and a request of many megabytes.
// Any other update is sent as a notification, so the next request does not wait for it.
const IDENTIFIER = /^[a-z_$][\w$]*$/i;
const MAX_NOTIFICATION_LENGTH = 1 << 24;

const OPEN_OPTIONS = ["agentDir", "cwd", "toolDirs", "mcpConfig", "onAsk", "onProblem"];
const EXEC_OPTIONS = ["inputs", "signal", "onNotify"];
const WAIT_OPTIONS = ["yieldTimeMs", "maxTokens", "terminate", "signal", "onNotify"];
const TOOL_KEYS = ["description", "parameters", "outputSchema", "run"];

/** Throws unless `options` is an object that sets only keys among `names`. */
function checkOptions(method: string, options: object, names: string[]): void {
  const expected = `Its options are: ${names.join(", ")}.`;
  if (typeof options !== "object") throw new TypeError(`${method} expects an object. ${expected}`);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || names.includes(name)) continue;
    throw new TypeError(`${method} has no option "${name}". ${expected}`);
  }
}

function toArguments({ agentDir, toolDirs = [], mcpConfig }: OpenOptions): string[] {
  return [
    ...(agentDir === undefined ? [] : ["--agent-dir", resolve(agentDir)]),
    ...(mcpConfig === undefined ? [] : ["--mcp-config", resolve(mcpConfig)]),
    ...toolDirs.flatMap((dir) => ["--tools", resolve(dir)]),
  ];
}

export class Crib {
  readonly #options: OpenOptions;
  #connection: Connection;
  #tools = new Map<string, Tool>();
  #sentTools: Map<string, SentTool> | undefined = new Map(); // undefined after a failed update.
  readonly #reportedToolKeys = new Set<string>();
  #closed = false;

  private constructor(options: OpenOptions) {
    this.#options = options;
    this.#connection = this.#createConnection();
  }

  static async open(options: OpenOptions = {}): Promise<Crib> {
    checkOptions("open", options, OPEN_OPTIONS);
    await ensureBinary();
    const crib = new Crib(options);
    // This also warms up the client code while the first worker starts.
    await crib.#connection.request("hello", {});
    return crib;
  }

  /** The host's process id, which changes if the host is restarted. */
  get pid(): number | undefined {
    return this.#connection.pid;
  }

  /** Replaces the caller's tools. Only what has changed is sent. */
  async setTools(tools: Record<string, Tool>): Promise<void> {
    const next = new Map(Object.entries(tools));
    for (const [name, tool] of next) {
      if (typeof tool?.run !== "function") throw new TypeError(`The tool ${name} needs run()`);
      this.#reportUnknownKeys(name, tool);
    }
    this.#tools = next;
    await this.#sendTools(this.#ensureConnection());
  }

  async exec(code: string, options: ExecOptions = {}): Promise<Reply> {
    if (typeof code !== "string") throw new TypeError("exec expects the code as a string");
    checkOptions("exec", options, EXEC_OPTIONS);
    if (options.inputs instanceof Map) throw new TypeError("inputs must be a plain object");
    options.signal?.throwIfAborted();
    return this.#requestReply("exec", { inputs: options.inputs }, code, options);
  }

  async wait(cellId: string, options: WaitOptions = {}): Promise<Reply> {
    checkOptions("wait", options, WAIT_OPTIONS);
    const { yieldTimeMs, maxTokens, terminate } = options;
    const params = {
      cell_id: cellId,
      yield_time_ms: yieldTimeMs,
      max_tokens: maxTokens,
      terminate,
    };
    return this.#requestReply("wait", params, "", options);
  }

  async search(query: string, options: { limit?: number } = {}): Promise<Match[]> {
    if (typeof query !== "string") throw new TypeError("search expects the query as a string");
    checkOptions("search", options, ["limit"]);
    return this.#ensureConnection().request("search", { limit: options.limit }, { body: query });
  }

  /** Ends the host and its cells. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection.close();
  }

  #reportWarning(message: string): void {
    if (this.#options.onProblem) this.#options.onProblem(message);
    else process.emitWarning(message);
  }

  /** Reports each key once. It is not an error, because `run` may read the key through `this`. */
  #reportUnknownKeys(name: string, tool: Tool): void {
    for (const key of Object.keys(tool)) {
      if (TOOL_KEYS.includes(key) || this.#reportedToolKeys.has(key)) continue;
      const value: unknown = Reflect.get(tool, key);
      if (value === undefined || (key === "name" && value === name)) continue;
      this.#reportedToolKeys.add(key);
      const expected = `A tool's keys are: ${TOOL_KEYS.join(", ")}.`;
      this.#reportWarning(`setTools ignores the key "${key}" of the tool ${name}. ${expected}`);
    }
  }

  #createConnection(): Connection {
    const { cwd, onAsk } = this.#options;
    return new Connection({
      args: toArguments(this.#options),
      cwd,
      onCall: (name, input, context) => {
        const tool = this.#tools.get(name);
        if (tool === undefined) throw new Error(`${name} has been removed`);
        return tool.run(input, context);
      },
      onAsk: (question, context) => onAsk?.(question, context),
      onEvent: ({ event, message }) => event === "warning" && this.#reportWarning(String(message)),
    });
  }

  #ensureConnection(): Connection {
    if (this.#closed) throw new Error("This toolcrib client is closed");
    if (!this.#connection.isAlive) {
      this.#connection = this.#createConnection();
      this.#sentTools = new Map();
      this.#sendTools(this.#connection).catch(() => {}); // The next request reports the error.
    }
    return this.#connection;
  }

  async #sendTools(connection: Connection): Promise<void> {
    const isKnown = this.#sentTools !== undefined;
    const previous = this.#sentTools ?? new Map<string, SentTool>();
    const current = new Map<string, SentTool>();
    const changed: object[] = [];
    let retainedCount = 0;
    let mayCollide = false;
    for (const [name, { description, parameters, outputSchema }] of this.#tools) {
      const schemas = (parameters ?? outputSchema) && JSON.stringify([parameters, outputSchema]);
      const old = previous.get(name);
      if (old !== undefined) retainedCount++;
      mayCollide ||= !IDENTIFIER.test(name);
      const isUnchanged =
        old !== undefined && old.description === description && old.schemas === schemas;
      if (!isUnchanged) changed.push({ name, description, parameters, outputSchema });
      current.set(name, isUnchanged ? old : { description, schemas });
    }
    this.#sentTools = current;
    if (isKnown && changed.length === 0 && retainedCount === previous.size) return;

    const replace = changed.length === current.size;
    const previousNames = replace || retainedCount === previous.size ? [] : [...previous.keys()];
    const params = { replace, remove: previousNames.filter((name) => !current.has(name)) };
    try {
      const body = JSON.stringify(changed);
      if (mayCollide || body.length > MAX_NOTIFICATION_LENGTH) {
        await connection.request("setTools", params, { body });
      } else connection.sendNotification("setTools", params, body);
    } catch (error) {
      this.#sentTools = undefined;
      throw error;
    }
  }

  async #requestReply(
    method: string,
    params: object,
    body: string,
    { signal, onNotify }: ObserveOptions,
  ): Promise<Reply> {
    const onEvent = ({ text, cellId }: HostEvent): void => onNotify?.(String(text), String(cellId));
    const reply = await this.#ensureConnection().request<HostReply>(method, params, {
      body,
      signal,
      onEvent,
    });
    const { status, cellId, content, error, firstOutput, outputCount } = reply;
    const output = content.slice(firstOutput, firstOutput + outputCount);
    return error === undefined
      ? { status, cellId, output, content }
      : { status, cellId, output, error, content };
  }
}

export const open = Crib.open;
