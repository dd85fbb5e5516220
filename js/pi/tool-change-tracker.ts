// Computes which of Pi's tools are new or changed, so that only those are sent to the host.

import type { ExtensionAPI, ToolInfo } from "@earendil-works/pi-coding-agent";
import type { PendingNamespaces } from "./pending-namespaces.ts";

function isSame(a: ToolInfo | undefined, b: ToolInfo): boolean {
  return (
    a?.parameters === b.parameters &&
    a.outputSchema === b.outputSchema &&
    a.description === b.description &&
    a.exposure === b.exposure &&
    a.namespace?.instructions === b.namespace?.instructions
  );
}

/** The tools that have been sent to one host process. */
export class ToolChangeTracker {
  readonly #tools = new Map<string, ToolInfo>();
  readonly #onWarning: (message: string) => void;
  readonly #pendingNamespaces: PendingNamespaces;
  #active: string | undefined;
  #namespaces: string | undefined;

  constructor(pendingNamespaces: PendingNamespaces, onWarning: (message: string) => void) {
    this.#pendingNamespaces = pendingNamespaces;
    this.#onWarning = onWarning;
  }

  /** Returns the changes since the last call as JSON, or "" if there are none. */
  takeChanges(pi: ExtensionAPI): string {
    const changed = pi.getAllTools().filter((tool) => !isSame(this.#tools.get(tool.name), tool));
    const active = JSON.stringify(pi.getActiveTools());
    const namespaces = this.#pendingNamespaces.stringifyStates(pi);
    if (changed.length === 0 && active === this.#active && namespaces === this.#namespaces)
      return "";

    this.#active = active;
    this.#namespaces = namespaces;
    for (const tool of changed) this.#tools.set(tool.name, tool);
    const tools = JSON.stringify(changed.map((tool) => this.#describeTool(tool)));
    return `{"active":${active},"tools":${tools},"namespaces":${namespaces}}`;
  }

  /** Forces the active tools to be sent again, because Pi may not apply every requested change. */
  invalidateActiveTools(): void {
    this.#active = undefined;
  }

  #describeTool(tool: ToolInfo): object {
    return {
      name: tool.name,
      description: tool.description,
      exposure: tool.exposure,
      namespace: tool.namespace?.name,
      namespaceDescription: tool.namespace?.description,
      namespaceInstructions: tool.namespace?.instructions,
      guidelines: tool.promptGuidelines?.join("\n") || undefined,
      parameters: this.#stringifySchema(tool.name, tool.parameters),
      outputSchema: this.#stringifySchema(tool.name, tool.outputSchema),
    };
  }

  #stringifySchema(name: string, schema: unknown): string | undefined {
    try {
      return JSON.stringify(schema);
    } catch (error) {
      const [cause] = String(error).split("\n");
      this.#onWarning(`A schema of the tool ${name} is not JSON, and is left out: ${cause}`);
      return undefined;
    }
  }
}
