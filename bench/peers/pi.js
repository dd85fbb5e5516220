// Pi's codemode: QuickJS in WebAssembly, on a worker thread of the calling process.

// As in Pi's coding agent, each cell gets a new sandbox with a heap of this size.
const HEAP_BYTES = 256 * 1024 * 1024;

export async function open() {
  const { CodemodeSandbox } = await import("@earendil-works/pi-codemode");
  const live = new Set();

  async function run(code, tools = {}, signal = undefined) {
    const sandbox = new CodemodeSandbox({
      memoryLimitBytes: HEAP_BYTES,
      tools: Object.entries(tools).map(([name, { description, run }]) => ({
        name,
        description,
        execute: (input) => run(input),
      })),
    });
    live.add(sandbox);
    try {
      const { ok, output, error } = await sandbox.execute(code, { signal });
      const texts = output.filter((item) => item.type === "text").map((item) => item.text);
      return { ok, text: texts.join("\n"), error: error?.message };
    } finally {
      live.delete(sandbox);
      await sandbox.close();
    }
  }

  return {
    run,
    listPids: () => [process.pid],
    close: () => Promise.all([...live].map((sandbox) => sandbox.close())),
  };
}
