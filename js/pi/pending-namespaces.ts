// The namespaces whose tools Pi has not registered, such as an MCP server that is connecting.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** Equal to codemode's. */
const TIMEOUT_MS = 60_000;

export class PendingNamespaces {
  readonly #watched = new WeakSet<Promise<void>>();
  /** From a namespace to the reason why it has no tools, or to null while it is pending. */
  readonly #states = new Map<string, string | null>();
  readonly #onSettled: () => void;

  constructor(onSettled: () => void) {
    this.#onSettled = onSettled;
  }

  /** Returns the states as a JSON object, and starts to watch the new namespaces. */
  stringifyStates(pi: ExtensionAPI): string {
    for (const { namespace, ready } of pi.getPendingNamespaces()) {
      if (!this.#watched.has(ready)) this.#watchNamespace(namespace.name, ready);
    }
    for (const { namespace } of this.#states.size > 0 ? pi.getAllTools() : []) {
      // A failed server has reconnected.
      if (namespace && this.#states.get(namespace.name)) this.#states.delete(namespace.name);
    }
    return JSON.stringify(Object.fromEntries(this.#states));
  }

  #watchNamespace(name: string, ready: Promise<void>): void {
    const setReason = (reason?: string): void => {
      clearTimeout(timer);
      if (reason === undefined) this.#states.delete(name);
      else this.#states.set(name, reason);
      this.#onSettled();
    };
    const timer = setTimeout(setReason, TIMEOUT_MS, `${name} is still connecting.`).unref();

    this.#watched.add(ready);
    this.#states.set(name, null);
    ready.then(
      () => setReason(),
      (error) => setReason(`${name} failed to connect: ${error?.message ?? error}`),
    );
  }
}
