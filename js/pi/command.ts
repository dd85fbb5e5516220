// /toolcrib: lists and stops live cells, opens the tool picker, and runs subcommands of the program.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { pickTools } from "./picker.ts";
import { runProgram, splitWords } from "./program.ts";
import { describeLiveCell } from "./render-cell.ts";
import type { Session, SessionHolder } from "./session.ts";
import { reportWarning } from "./terminal.ts";

const PICKER_LABEL = "Defer tools, or place them under exec";
const PROGRAM_SUBCOMMANDS = {
  setup: "Add toolcrib to an agent's settings (default: pi)",
  trust: "Let this project's own tools run",
  enable: "Enable a bundled tool",
  disable: "Disable a tool",
  check: "Check the definitions and settings",
  doctor: "Check the installation",
};
const SUBCOMMANDS = {
  list: "List the live cells, and pick one to stop",
  stop: "Stop the cell with this ID, or all",
  tools: PICKER_LABEL,
  ...PROGRAM_SUBCOMMANDS,
};

async function showMenu(ctx: ExtensionContext, { host, cells }: Session): Promise<void> {
  const live = await cells.listLive();
  const labels = live.map((cell) => `Stop cell #${cell.id} · ${describeLiveCell(cell)}`);
  const title = `toolcrib: ${live.length || "no"} live cell${live.length === 1 ? "" : "s"}`;
  const choice = await ctx.ui.select(title, [PICKER_LABEL, ...labels]);

  const cell = live[labels.indexOf(choice ?? "")];
  if (cell !== undefined) await cells.stopCell(cell.id);
  else if (choice === PICKER_LABEL) await pickTools(ctx, host);
}

async function stopCells(ctx: ExtensionContext, { cells }: Session, cellId: string): Promise<void> {
  const live = (await cells.listLive()).map(({ id }) => id);
  const chosen = live.filter((id) => ["all", id, `#${id}`].includes(cellId));

  if (live.length === 0) reportWarning(ctx, "No cell is live.");
  else if (chosen.length === 0)
    reportWarning(ctx, `Stop which cell? Name all, or ${live.join(", ")}.`);
  for (const id of chosen) await cells.stopCell(id);
}

export function registerCommand(pi: ExtensionAPI, holder: SessionHolder): void {
  pi.registerCommand("toolcrib", {
    description:
      "Stop live cells, place tools, or run setup, trust, enable, disable, check or doctor",
    getArgumentCompletions: (prefix) =>
      Object.entries(SUBCOMMANDS)
        .filter(([value]) => value.startsWith(prefix))
        .map(([value, description]) => ({ value, label: value, description })),
    async handler(args, ctx) {
      const session = holder.ensureSession(ctx);
      const [subcommand = "", ...words] = splitWords(args);

      if (subcommand === "" || subcommand === "list") await showMenu(ctx, session);
      else if (subcommand === "stop") await stopCells(ctx, session, words[0] ?? "");
      else if (subcommand === "tools") await pickTools(ctx, session.host);
      else if (subcommand === "setup" && words.length === 0) await runProgram(ctx, ["setup", "pi"]);
      else if (Object.hasOwn(PROGRAM_SUBCOMMANDS, subcommand))
        await runProgram(ctx, [subcommand, ...words]);
      else reportWarning(ctx, `Use /toolcrib with one of: ${Object.keys(SUBCOMMANDS).join(", ")}.`);
    },
  });
}
