// Registers the settings with pi-xsettings' editor, if installed. The host reads the file.

import type { PickerRow } from "./protocol.ts";
import { toSingleLine } from "./terminal.ts";

interface Registry {
  register(registration: {
    namespace: string;
    label: string;
    definitions: object[];
    onValues(values: object): void;
  }): () => void;
}

const REGISTRY = Symbol.for("pi-xsettings/registry/v1");
const DEFAULT_EXEC_TOOLS = [
  "skill",
  "web__run",
  "exec_command",
  "write_stdin",
  "apply_patch",
  "view_image",
];
const YIELD_TIMES = [1000, 5000, 10_000, 30_000, 60_000];
const BUDGETS = [1000, 2500, 5000, 10_000, 20_000, 50_000, 100_000];

function defineSetting(key: string, label: string, description: string, kind: object): object {
  return { key, label, description, category: "tools", apply: "reload", ...kind };
}

function createEnumType(values: number[], unit: string): object {
  const options = values.map((value) => ({ value, label: `${value} ${unit}`, description: "" }));
  return { type: "enum", default: 10_000, options };
}

function createMultiEnumType(rows: PickerRow[], defaults: string[]): object {
  const options = rows.map(({ name, description }) => ({
    value: name,
    label: name,
    description: toSingleLine(description),
  }));
  const available = defaults.filter((name) => options.some(({ value }) => value === name));
  return { type: "multi-enum", default: available, options, ordered: false };
}

/** The registry calls this whenever the editor publishes. The file has the same values. */
function onValues(): void {}

export function hasXsettings(): boolean {
  return REGISTRY in globalThis;
}

/** Returns a function that unregisters the settings. */
export function registerSettings(rows: PickerRow[]): () => void {
  const registry: Registry = Reflect.get(globalThis, REGISTRY);
  const searched = rows.filter((row) => row.searched);
  const placeable = rows.filter(({ placements }) => placements.includes("under exec"));
  const times = createEnumType(YIELD_TIMES, "ms");

  const disposers = [
    registry.register({
      namespace: "pi-tool-search",
      label: "Tool Search",
      onValues,
      definitions: [
        defineSetting(
          "tools",
          "Deferred tools",
          "Hidden until tool_search loads them.",
          createMultiEnumType(searched, []),
        ),
      ],
    }),
    registry.register({
      namespace: "pi-code-mode",
      label: "Code Mode",
      onValues,
      definitions: [
        defineSetting("enabled", "Enabled", "Offer exec and wait.", {
          type: "boolean",
          default: true,
        }),
        defineSetting(
          "tools",
          "Tools under exec",
          "Called only from cells.",
          createMultiEnumType(placeable, DEFAULT_EXEC_TOOLS),
        ),
        defineSetting(
          "defaultOutputTokens",
          "Output budget",
          "For one reply.",
          createEnumType(BUDGETS, "tokens"),
        ),
        defineSetting(
          "defaultExecYieldMs",
          "exec yield time",
          "Before exec returns a cell ID.",
          times,
        ),
        defineSetting("defaultWaitYieldMs", "wait yield time", "Before wait returns again.", times),
      ],
    }),
  ];
  return () => {
    for (const dispose of disposers) dispose();
  };
}
