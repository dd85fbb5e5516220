// toolcrib, through its JS client.
import { getOutputText, makeAgentDir, openCrib, PRAGMA } from "../support/crib.js";
import { listProcessTree } from "../support/proc.js";

const agentDir = makeAgentDir();

export async function open() {
  const crib = await openCrib(agentDir);
  let registered;

  // The peers' protocols send the tools with every cell. This driver sends them when they change.
  async function run(code, tools = undefined, signal = undefined) {
    if (tools !== registered) {
      registered = tools;
      await crib.setTools(tools ?? {});
    }
    const reply = await crib.exec(PRAGMA + code, { signal });
    return { ok: reply.status === "completed", text: getOutputText(reply), error: reply.error };
  }

  return { run, listPids: () => listProcessTree(crib.pid), close: () => crib.close() };
}
