// Shared by both server scripts: the options from startServer(), the event log and the listener.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";

export const options = JSON.parse(process.argv[2]);

export const logEvent = (kind, fields) =>
  appendFileSync(options.log, `${JSON.stringify({ kind, ...fields })}\n`);

export const createTextResult = (text) => ({ content: [{ type: "text", text }] });

/** A form with one field, as the parameters of an elicitation. */
export const FORM = {
  message: "Who is there?",
  requestedSchema: { type: "object", properties: { name: { type: "string" } } },
};

export function listenOnLoopback(onRequest) {
  const server = createServer(onRequest).listen(options.port, "127.0.0.1", () =>
    console.log(String(server.address().port)),
  );
}

logEvent("start", { pid: process.pid });
