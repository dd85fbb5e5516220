// The entry point of the Pi extension: binds toolcrib to a Pi session's lifecycle.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { ensureBinary } from "../binary.ts";
import { hideUnusedCodemode, reportObsoleteExclusions } from "./builtins.ts";
import { registerCommand } from "./command.ts";
import { COMPLETION_MESSAGE_TYPE } from "./completion-notifier.ts";
import { addProgramToPath } from "./program.ts";
import type { ToolDeclarations } from "./protocol.ts";
import { renderCompletion } from "./render-cell.ts";
import { SessionHolder } from "./session.ts";
import { reportWarning } from "./terminal.ts";
import { registerToolCallHook } from "./tool-call-hook.ts";
import { registerToolSearch, registerTools } from "./tools.ts";
import { recordTrustDecision } from "./trust.ts";

const BUILD_NOTICE = "toolcrib: building, this once. It can take a few minutes…";

async function readToolDeclarations(): Promise<ToolDeclarations> {
  const binary = await ensureBinary(() => console.error(BUILD_NOTICE));
  // In this order, since a leading `host` starts a worker.
  const { stdout } = await promisify(execFile)(binary, ["--pi-tools", "host"]);
  return JSON.parse(stdout);
}

function subscribeToSessionEvents(pi: ExtensionAPI, holder: SessionHolder): void {
  pi.on("session_start", ({ reason }, ctx) => {
    if (reason !== "reload") recordTrustDecision(pi, ctx);
    if (reason === "startup") reportObsoleteExclusions(pi, ctx);
    holder.session = undefined;
    holder.ensureSession(ctx);
  });
  // This follows every extension's session_start handler, which may change the active tools.
  pi.on("resources_discover", (_event, ctx) => holder.ensureSession(ctx).start());
  pi.on("session_tree", (_event, ctx) => holder.ensureSession(ctx).host.restoreBranch());
  pi.on("session_shutdown", async ({ reason }) => {
    try {
      if (reason === "reload") await holder.session?.announceReload();
    } finally {
      await holder.session?.close();
    }
  });
  pi.on("ui_prompt_start", () => holder.session?.cells.setDialogOpen(true));
  pi.on("ui_prompt_end", () => holder.session?.cells.setDialogOpen(false));
}

function subscribeToAgentEvents(pi: ExtensionAPI, holder: SessionHolder): void {
  pi.on("before_agent_start", async ({ systemPromptOptions }, ctx) => {
    const session = holder.ensureSession(ctx);
    const { section, missing } = await session.host.requestWithChanges("pi.prompt");
    if (section !== undefined) systemPromptOptions.sections.toolcrib = section;
    if (missing.length > 0) await session.waitForTools(missing);
    await session.notifier.sendPending(false);
  });
  pi.on("turn_end", async ({ outcome }, ctx) => {
    await holder.ensureSession(ctx).host.syncTools();
    await holder.ensureSession(ctx).notifier.sendPending(outcome === "completed");
  });
  // A headless Pi would exit here and terminate a cell whose completion the model expects.
  pi.on("agent_before_settle", async ({ outcome }, ctx) => {
    if (!ctx.hasUI && outcome === "completed") await holder.ensureSession(ctx).waitForWake();
  });
}

export default async function toolcrib(pi: ExtensionAPI): Promise<void> {
  let declarations: ToolDeclarations;
  try {
    declarations = await readToolDeclarations();
  } catch (error) {
    const warning = `exec, wait and tool_search are off. ${(error as Error).message}`;
    pi.on("session_start", (_event, ctx) => reportWarning(ctx, warning));
    return;
  }

  const holder = new SessionHolder(pi, () => {
    registerToolSearch(pi, declarations, holder);
    hideUnusedCodemode(pi);
  });
  addProgramToPath();
  registerTools(pi, declarations, holder);
  registerToolCallHook(pi, holder);
  registerCommand(pi, holder);
  pi.registerMessageRenderer(COMPLETION_MESSAGE_TYPE, renderCompletion);
  subscribeToSessionEvents(pi, holder);
  subscribeToAgentEvents(pi, holder);
}
