// Applies the policy to calls of cell-callable tools that do not come from a cell.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { SessionHolder } from "./session.ts";

/** Replaces a secret in replies. The host rejects any call whose input contains it. */
const REDACTION_MARK = "[redacted by toolcrib]";

/** Whether both cells and the model can call `name`: an MCP tool or an on-demand tool. */
function isShared(pi: ExtensionAPI, name: string): boolean {
  const exposure = pi.getAllTools().find((tool) => tool.name === name)?.exposure;
  return name.startsWith("mcp__") || exposure === "deferred" || exposure === "codemode";
}

export function registerToolCallHook(pi: ExtensionAPI, holder: SessionHolder): void {
  pi.on("tool_call", async ({ toolName: name, parentToolCallId: parent, input }, ctx) => {
    const { host, cells } = holder.ensureSession(ctx);
    if (parent !== undefined && cells.isCalling(parent, name)) return undefined;

    // Pi would run a hidden tool if the model guessed its name, which would bypass its deferral.
    const hidden = host.hidden.includes(name) && pi.getActiveTools().includes("exec");
    if (hidden && parent === undefined) {
      return { block: true, reason: `${name} runs only inside exec, as a method of \`tools\`.` };
    }
    const body = JSON.stringify(input);
    if (!hidden && !isShared(pi, name) && !body.includes(REDACTION_MARK)) return undefined;

    await host.syncTools();
    const options = { body, signal: ctx.signal };
    const reason = await host.request<string | undefined>("pi.authorize", { name }, options);
    return reason === undefined ? undefined : { block: true, reason };
  });
}
