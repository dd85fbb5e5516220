// Replaces Pi's tool_search and codemode for one session, with no entry in Pi's settings: such an
// entry would outlive the package.
//
// Pi warns about a tool that has the name of a built-in only if it is registered during loading.
// Registered later, it takes precedence, because Pi orders built-in extensions last.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { showMessage } from "./terminal.ts";

const OBSOLETE_EXCLUSIONS = ["-builtin:tool-search", "-builtin:codemode"];

/** Otherwise Pi would activate codemode for any MCP server. It stays if the user has enabled it. */
export function hideUnusedCodemode(pi: ExtensionAPI): void {
  const name = "codemode";
  const tool = pi.getAllTools().find((each) => each.name === name);
  const active = pi.getActiveTools();
  if (tool?.sourceInfo.source !== "builtin" || active.includes(name) || !active.includes("exec"))
    return;

  pi.registerTool({
    name,
    label: name,
    description: "Replaced by exec.",
    parameters: { type: "object" },
    exposure: "hidden",
    execute: () => Promise.reject(new Error("codemode is replaced by exec")),
  });
}

export function reportObsoleteExclusions(pi: ExtensionAPI, ctx: ExtensionContext): void {
  const { extensions = [] } = pi.getSettings();
  if (ctx.mode !== "tui" || !OBSOLETE_EXCLUSIONS.every((entry) => extensions.includes(entry)))
    return;

  const problem = "settings.json turns off Pi's codemode and tool_search, also without toolcrib";
  showMessage(ctx, `toolcrib: ${problem}. /toolcrib setup removes these entries.`, "info");
}
