// One `toolcrib host` process, and the requests and calls that are pending on it.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { findBinary } from "./binary.ts";
import { decodeValue, encodeError, encodeValue, parseExact } from "./values.ts";
import { createFrameReader, createFrameWriter, type Frame, Kind, Type } from "./wire.ts";

export interface CallContext {
  /** Aborts when the call is cancelled. */
  readonly signal: AbortSignal;
  readonly cellId: string;
}

export interface StreamingCallContext extends CallContext {
  /** The call's output so far, which the host receives only by sendCallOutputs(). */
  output?: string | undefined;
}

/** One call, or every call of that tool in this cell or this session. */
export type ApprovalScope = "once" | "cell" | "session";

export interface Question {
  tool: string;
  input: unknown;
  /** The complete prompt text, safe to display verbatim. */
  message: string;
  cellId: string;
  /** The scopes with which the call can be approved. */
  scopes: ApprovalScope[];
}

export interface HostEvent {
  event: string;
  [member: string]: unknown;
}

export interface ConnectionOptions {
  /** The arguments after `toolcrib host`. */
  args: string[];
  cwd?: string | undefined;
  onCall(name: string, input: unknown, context: StreamingCallContext): unknown;
  /** Returns `undefined` if no user is available. */
  onAsk(question: Question, context: CallContext): unknown;
  onEvent(event: HostEvent): void;
  /** The process has ended, and the open requests have been rejected with `reason`. */
  onEnd?(reason: Error): void;
}

export interface RequestOptions {
  body?: string;
  signal?: AbortSignal | undefined;
  onEvent?: (event: HostEvent) => void;
}

interface PendingRequest {
  completeRequest(result: Frame | Error): void;
  onEvent: ((event: HostEvent) => void) | undefined;
}

const STDERR_TAIL_LENGTH = 4096;
/** Equal to TAIL_WINDOW_BYTES in src/session/call-list.c. */
const OUTPUT_TAIL_LENGTH = 16384;
const CLOSE_GRACE_MS = 2000;

/** An AbortController costs as much as a whole call, so it is created on first access. */
class LazyCallContext implements StreamingCallContext {
  readonly cellId: string;
  declare output?: string | undefined;
  #controller: AbortController | undefined;
  #aborted = false;

  constructor(cellId: string) {
    this.cellId = cellId;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#aborted) this.#controller.abort();
    return this.#controller.signal;
  }

  abort(): void {
    this.#aborted = true;
    this.#controller?.abort();
  }
}

export class Connection {
  readonly #ended: Promise<void>;
  readonly #options: ConnectionOptions;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #sendFrame: (frame: Frame) => void;
  readonly #requests = new Map<number, PendingRequest>();
  readonly #calls = new Map<number, LazyCallContext>();
  readonly #prompts = new Map<number, LazyCallContext>();
  #lastId = 0;
  #failure: Error | undefined;

  constructor(options: ConnectionOptions) {
    const binary = findBinary();
    const args = ["host", "--node", process.execPath, ...options.args];
    // A separate process group, so that Ctrl-C does not reach the host. It exits on end of input.
    const child = spawn(binary, args, { cwd: options.cwd, detached: true });
    let stderr = "";

    this.#options = options;
    this.#child = child;
    this.#sendFrame = createFrameWriter(child.stdin);
    child.stdin.on("error", () => {}); // The "close" event reports the cause.
    child.stdout.on(
      "data",
      createFrameReader((frame) => this.#handleFrame(frame)),
    );
    child.stderr.on("data", (chunk: Buffer) => {
      stderr = `${stderr}${chunk}`.slice(-STDERR_TAIL_LENGTH);
    });
    child.once("error", ({ message }) => {
      const remedy = "Check that `cwd` exists; build with `make`, or set TOOLCRIB_BINARY.";
      this.#rejectPending(new Error(`Could not start toolcrib: ${message}. ${remedy}`));
    });
    this.#ended = new Promise((resolve) => {
      child.once("close", (code, signal) => {
        const cause = `${signal ?? `exit code ${code}`}${stderr && `: ${stderr.trim()}`}`;
        const reason = this.#rejectPending(
          new Error(`The toolcrib host ended (${cause}), and its cells with it.`),
        );
        resolve();
        options.onEnd?.(reason);
      });
    });

    // Only stdout keeps the event loop alive. After it ends, the exit status and stderr are needed.
    const otherHandles = [child, child.stderr as Socket];
    for (const handle of otherHandles) handle.unref();
    child.stdout.once("end", () => {
      for (const handle of otherHandles) handle.ref();
    });
    this.#keepProcessAlive(false);
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  get isAlive(): boolean {
    return this.#failure === undefined && this.#child.exitCode === null && !this.#child.signalCode;
  }

  /** Aborting `signal` makes the host respond immediately; the effect depends on `method`. */
  request<T>(method: string, params: object, options: RequestOptions = {}): Promise<T> {
    const { body = "", signal, onEvent } = options;
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const head = JSON.stringify({ ...params, method });
      const id = ++this.#lastId;
      const sendCancel = (): void =>
        this.#sendFrame({ type: Type.cancel, flags: 0, id, head: "", body: "" });
      const completeRequest = (result: Frame | Error): void => {
        signal?.removeEventListener("abort", sendCancel);
        this.#requests.delete(id);
        if (this.#requests.size === 0) this.#keepProcessAlive(false);
        if (result instanceof Error) reject(result);
        else if (result.flags === Kind.error) reject(new Error(result.body));
        else resolve(result.flags === Kind.json ? JSON.parse(result.body) : undefined);
      };
      if (this.#requests.size === 0) this.#keepProcessAlive(true);
      this.#requests.set(id, { completeRequest, onEvent });
      this.#sendFrame({ type: Type.request, flags: 0, id, head, body });
      if (signal?.aborted) sendCancel();
      else signal?.addEventListener("abort", sendCancel);
    });
  }

  /** Sends a request that cannot fail, and expects no result. */
  sendNotification(method: string, params: object, body: string): void {
    const head = JSON.stringify({ ...params, method });
    this.#sendFrame({ type: Type.request, flags: 0, id: 0, head, body });
  }

  /** Sends the output that has changed in the running calls of the cell `cellId`. */
  sendCallOutputs(cellId: string): void {
    for (const [id, context] of this.#calls) {
      if (context.cellId !== cellId || context.output === undefined) continue;
      const body = context.output.slice(-OUTPUT_TAIL_LENGTH);
      this.#sendFrame({ type: Type.callOutput, flags: 0, id, head: "", body });
      context.output = undefined;
    }
  }

  /** Pending requests receive their replies first; their cells are terminated. */
  async close(): Promise<void> {
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), CLOSE_GRACE_MS);
    process.nextTick(() => this.#child.stdin.end()); // After the batched frames.
    await this.#ended;
    clearTimeout(timer);
  }

  // A program that omits close() still exits once no request is pending.
  #keepProcessAlive(isEnabled: boolean): void {
    const stdout = this.#child.stdout as Socket;
    if (isEnabled) stdout.ref();
    else stdout.unref();
  }

  #rejectPending(error: Error): Error {
    this.#failure ??= error;
    for (const { completeRequest } of this.#requests.values()) completeRequest(this.#failure);
    for (const contexts of [this.#calls, this.#prompts]) {
      for (const context of contexts.values()) context.abort();
      contexts.clear();
    }
    return this.#failure;
  }

  #handleFrame(frame: Frame): void {
    const { type, id, head, body } = frame;
    if (type === Type.call) {
      const space = head.indexOf(" ");
      this.#runHandler(this.#calls, Type.result, id, head.slice(0, space), (context) =>
        this.#options.onCall(head.slice(space + 1), decodeValue(frame), context),
      );
    } else if (type === Type.prompt) {
      const question = parseExact(body) as Question;
      this.#runHandler(this.#prompts, Type.promptResponse, id, question.cellId, (context) =>
        this.#options.onAsk(question, context),
      );
    } else if (type === Type.result) {
      this.#requests.get(id)?.completeRequest(frame);
    } else if (type === Type.event) {
      const listener = id === 0 ? this.#options.onEvent : this.#requests.get(id)?.onEvent;
      try {
        listener?.(JSON.parse(head));
      } catch (error) {
        void Promise.reject(error); // A throw here would drop the remaining frames.
      }
    } else {
      const contexts = type === Type.cancel ? this.#calls : this.#prompts;
      contexts.get(id)?.abort();
      contexts.delete(id);
    }
  }

  async #runHandler(
    contexts: Map<number, LazyCallContext>,
    type: number,
    id: number,
    cellId: string,
    handler: (context: LazyCallContext) => unknown,
  ): Promise<void> {
    const context = new LazyCallContext(cellId);
    let result: ReturnType<typeof encodeValue>;
    contexts.set(id, context);
    try {
      result = encodeValue(await handler(context));
    } catch (error) {
      result = await encodeError(error);
    }
    if (contexts.delete(id))
      this.#sendFrame({ type, flags: result.flags, id, head: "", body: result.body });
  }
}
