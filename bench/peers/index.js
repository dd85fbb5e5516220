// One interface over toolcrib and the runtimes that it is compared with.
//
//   const { open } = await drivers[name]();
//   const runtime = await open();
//   const { ok, text, error } = await runtime.run(code, tools, signal);
//   runtime.listPids();   // the processes in which cells run
//   await runtime.close();
//
// `tools` maps a name to `{ description, run }`, where run() takes and returns a string. `text`
// is the cell's text items, a line each. Aborting `signal` terminates the cell.
//
// Each driver loads on first use, so that a process which measures one loads no other.
const createLoader = (path) => () => import(path);

export const SUBJECT = "toolcrib";

export const drivers = {
  [SUBJECT]: createLoader("./toolcrib.js"),
  "Pi 1.12": createLoader("./pi.js"),
  "Codex 0.144": createLoader("./codex-frames.js"),
  "Codex 0.182": createLoader("./codex-grpc.js"),
};
