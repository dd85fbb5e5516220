// Pi's trust decision for the project, which applies to its .pi/dynamic-tools/.
//
// Pi calls a project trusted without a prompt if it has no resource that Pi itself loads, which
// excludes dynamic tools. Pi does not prompt on a reload either, even if resources have appeared.

import {
  type ExtensionAPI,
  type ExtensionContext,
  hasTrustRequiringProjectResources,
  parseArgs,
} from "@earendil-works/pi-coding-agent";

/**
 * With "undecided", the host uses the saved decisions: Pi's /trust, and `toolcrib trust`.
 * "presumed" is the same, but Pi is about to save a trust that the user did not grant.
 */
export type Trust = "approved" | "trusted" | "refused" | "undecided" | "presumed";

/** Whether Pi has decided, by directory. A reload resets module state, but not globalThis. */
const DECIDED = Symbol.for("toolcrib/decided-projects");
const decided: Map<string, boolean> = Reflect.get(globalThis, DECIDED) ?? new Map();
Reflect.set(globalThis, DECIDED, decided);

/** Pi sets process.title. A program that embeds Pi trusts every project by default. */
const isPi = (): boolean => process.title === "pi" || process.title === "pi-rpc";

/** Call this as a session starts, except by a reload. */
export function recordTrustDecision(pi: ExtensionAPI, ctx: ExtensionContext): void {
  const trustsAll = pi.getSettings().defaultProjectTrust === "always";
  decided.set(ctx.cwd, isPi() && (trustsAll || hasTrustRequiringProjectResources(ctx.cwd)));
}

export function readTrust(ctx: ExtensionContext): Trust {
  if (!ctx.isProjectTrusted()) return "refused";
  if (isPi() && parseArgs(process.argv.slice(2)).projectTrustOverride) return "approved";
  if (decided.get(ctx.cwd)) return "trusted";

  // Pi saves its presumption only in TUI mode, and only for its initial directory.
  const [first = ctx.cwd] = decided.keys();
  return ctx.mode === "tui" && ctx.cwd === first && hasTrustRequiringProjectResources(ctx.cwd)
    ? "presumed"
    : "undecided";
}
