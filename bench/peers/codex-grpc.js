// Codex 0.182: gRPC on stdio. The field numbers are those of codex.code_mode.v1.proto.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import http2 from "node:http2";
import {
  createFrameReader,
  findHostPath,
  runCellToCompletion,
  watchHost,
  YIELD_MS,
} from "./codex.js";
import { encodeMessage, getField, getString, scanFields } from "./protobuf.js";

const WINDOW_BYTES = 16 * 1024 * 1024;
const FREEFORM = 2;

function connectToHost() {
  // node:http2 needs one native socket, so the host gets one end of a socket pair as both stdin and
  // stdout. The shell adds about 1 ms to the start.
  const child = spawn("/bin/sh", ["-c", 'exec "$0" <&3 >&3 3>&-', findHostPath("codex-0.182")], {
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  // The URL's authority is only a request header: no connection is made to it.
  const session = http2.connect("http://localhost", {
    createConnection: () => child.stdio[3],
    settings: { initialWindowSize: WINDOW_BYTES },
    maxSessionMemory: 512,
  });
  session.on("error", () => {}); // every open stream reports it too
  session.once("connect", () => session.setLocalWindowSize(WINDOW_BYTES));
  return { session, host: watchHost(child) };
}

/** Resolves to the reply's last message. `onAccepted` runs once the host has accepted the call. */
function sendRequest(session, method, message, { onMessage, onAccepted } = {}) {
  return new Promise((resolve, reject) => {
    const stream = session.request({
      ":method": "POST",
      ":path": `/codex.code_mode.v1.CodeModeHost/${method}`,
      "content-type": "application/grpc",
      te: "trailers",
    });
    const status = {};
    let last;
    const readSize = (data) => data.readUInt32BE(1);
    function handleMessage(body) {
      last = body;
      onMessage?.(body);
    }

    stream.on("response", (headers) => {
      Object.assign(status, headers);
      onAccepted?.();
    });
    stream.on("trailers", (trailers) => Object.assign(status, trailers));
    stream.on("data", createFrameReader(5, readSize, handleMessage));
    stream.on("error", reject);
    stream.on("close", () => {
      if (status["grpc-status"] === "0") resolve(last);
      else reject(new Error(`gRPC ${status["grpc-status"]}: ${status["grpc-message"]}`));
    });

    const body = encodeMessage(message);
    const header = Buffer.alloc(5);
    header.writeUInt32BE(body.length, 1);
    stream.end(Buffer.concat([header, body]));
  });
}

function parseResult(bytes) {
  const texts = [];
  const addText = (start, end) => texts.push(bytes.toString("utf8", start, end));
  scanFields(bytes, 0, bytes.length, 2, (...item) =>
    scanFields(bytes, ...item, 1, (...content) => scanFields(bytes, ...content, 1, addText)),
  );
  const state = getField(bytes, 3) ? "yielded" : getField(bytes, 4) ? "terminated" : "completed";
  return { state, texts, error: getString(bytes, 5, 1) };
}

export async function open() {
  const { session, host } = connectToHost();
  const call = sendRequest.bind(null, session);
  const toolsByExecution = new Map();

  const sessionId = await new Promise((resolve, reject) => {
    const onMessage = (event) => getField(event, 1) && resolve(getString(event, 1, 1));
    call("OpenSession", {}, { onMessage }).catch(reject);
  });

  async function serveToolCall(toolCall) {
    const tool = toolsByExecution.get(getString(toolCall, 2))[getString(toolCall, 6, 1)];
    const output = JSON.stringify(await tool.run(JSON.parse(getString(toolCall, 8))));
    const message = { 1: sessionId, 2: getString(toolCall, 4), 3: { 1: output } };
    await call("CompleteToolCall", message).catch(() => {}); // refused if the cell has ended
  }
  await new Promise((onAccepted, reject) => {
    call("SubscribeToToolCalls", { 1: sessionId }, { onMessage: serveToolCall, onAccepted }).catch(
      reject,
    );
  });

  async function executeCell(id, source, tools, onStarted) {
    const catalog = Object.entries(tools).map(([name, { description }]) => ({
      1: name,
      2: { 1: name },
      3: description,
      4: FREEFORM,
    }));
    const message = { 1: sessionId, 2: id, 3: id, 4: source, 5: catalog, 6: YIELD_MS };
    const onMessage = (event) => getField(event, 1) && onStarted(getString(event, 1, 2));
    return parseResult(getField(await call("Execute", message, { onMessage }), 2));
  }

  async function observeCell(method, fields) {
    const reply = await call(method, { 1: sessionId, ...fields });
    return parseResult(getField(reply, 1) ?? getField(reply, 2));
  }

  function run(code, tools = {}, signal = undefined) {
    const id = randomUUID();
    const wire = {
      execute: (onStarted) => executeCell(id, code, tools, onStarted),
      wait: (cellId) => observeCell("Wait", { 2: cellId, 3: randomUUID(), 4: YIELD_MS }),
      terminate: (cellId) => observeCell("Terminate", { 2: cellId }),
    };
    toolsByExecution.set(id, tools);
    return runCellToCompletion(wire, signal).finally(() => toolsByExecution.delete(id));
  }

  return { run, listPids: host.listPids, close: () => host.close().then(() => session.destroy()) };
}
