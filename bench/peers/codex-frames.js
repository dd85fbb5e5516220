// Codex 0.144, the release that pi-dynamic-tools pins: JSON behind a 32-bit length, on stdio.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import {
  createFrameReader,
  findHostPath,
  runCellToCompletion,
  watchHost,
  YIELD_MS,
} from "./codex.js";

function parseResult(response) {
  const [[kind, body]] = Object.entries(response);
  return {
    state: { Yielded: "yielded", Terminated: "terminated", Result: "completed" }[kind],
    texts: body.content_items.filter((item) => item.type === "input_text").map(({ text }) => text),
    error: body.error_text ?? undefined,
  };
}

class Connection {
  #child = spawn(findHostPath("codex-0.144"));
  #sessionId = randomUUID();
  #waiting = new Map(); // "<message type> <id>" -> { resolve, reject }
  #toolsByCell = new Map();
  #lastId = 0;
  host = watchHost(this.#child);

  async start() {
    const readSize = (data) => data.readUInt32LE(0);
    const receiveBody = (body) => this.#receive(JSON.parse(body.toString()));
    this.#child.stdout.on("data", createFrameReader(4, readSize, receiveBody));
    this.host.exited.then((error) => {
      for (const { reject } of this.#waiting.values()) reject(error);
    });

    const capabilities = { requiredCapabilities: [], optionalCapabilities: [] };
    this.#send({ type: "connection/hello", supportedVersions: [1], ...capabilities });
    await this.#expect("connection/ready");
    await this.#request("session/open");
  }

  async execute(source, tools, onStarted) {
    const id = ++this.#lastId;
    const enabled_tools = Object.entries(tools).map(([name, { description }]) => ({
      name,
      tool_name: { name },
      description,
      kind: "freeform",
    }));
    const request = { tool_call_id: `call-${id}`, enabled_tools, source, yield_time_ms: YIELD_MS };
    const [, first] = await Promise.all([
      this.#request("session/execute", { request }, id, ({ cellId }) => {
        this.#toolsByCell.set(cellId, tools);
        onStarted(cellId);
      }),
      this.#expect("execute/initialResponse", id),
    ]);
    return parseResult(first);
  }

  wait(cell_id) {
    return this.#observe("session/wait", { request: { cell_id, yield_time_ms: YIELD_MS } });
  }

  terminate(cellId) {
    return this.#observe("session/terminate", { cellId });
  }

  async #observe(method, fields) {
    const { outcome } = await this.#request(method, fields);
    return parseResult(outcome.LiveCell ?? outcome.MissingCell);
  }

  #request(method, fields, id = ++this.#lastId, onValue = undefined) {
    const request = { method, sessionId: this.#sessionId, ...fields };
    this.#send({ type: "operation/request", id, request });
    return this.#expect("operation/response", id, onValue);
  }

  // `onValue` runs before the next frame is read, which a promise's continuation would not.
  #expect(type, id, onValue) {
    return new Promise((resolve, reject) => {
      this.#waiting.set(`${type} ${id}`, { resolve, reject, onValue });
    });
  }

  #send(message) {
    const json = JSON.stringify(message);
    const frame = Buffer.allocUnsafe(4 + Buffer.byteLength(json));
    frame.writeUInt32LE(frame.write(json, 4));
    this.#child.stdin.write(frame);
  }

  #receive(message) {
    if (message.type === "delegate/request") this.#serve(message);
    else if (message.type === "cell/closed") this.#toolsByCell.delete(message.cellId);
    else this.#settle(`${message.type} ${message.id}`, message.result);
  }

  #settle(key, result) {
    const waiter = this.#waiting.get(key);
    this.#waiting.delete(key);
    if (result?.status === "error") return waiter?.reject(new Error(result.message));
    waiter?.onValue?.(result.value);
    waiter?.resolve(result?.value);
  }

  async #serve({ id, request: { invocation } }) {
    const tool = this.#toolsByCell.get(invocation.cell_id)[invocation.tool_name.name];
    const value = { type: "tool/result", result: await tool.run(invocation.input) };
    this.#send({ type: "delegate/response", id, result: { status: "ok", value } });
  }
}

export async function open() {
  const connection = new Connection();
  await connection.start();

  function run(code, tools = {}, signal = undefined) {
    const wire = {
      execute: (onStarted) => connection.execute(code, tools, onStarted),
      wait: (cellId) => connection.wait(cellId),
      terminate: (cellId) => connection.terminate(cellId),
    };
    return runCellToCompletion(wire, signal);
  }
  return { run, listPids: connection.host.listPids, close: connection.host.close };
}
