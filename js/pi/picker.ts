// The list in which the user defers tools and places them under exec. The host saves each choice.

import {
  DynamicBorder,
  type ExtensionContext,
  getSettingsListTheme,
} from "@earendil-works/pi-coding-agent";
import {
  Container,
  type SettingItem,
  SettingsList,
  Text,
  truncateToWidth,
} from "@earendil-works/pi-tui";
import type { Host } from "./host.ts";
import type { PickerRow } from "./protocol.ts";
import { reportWarning, toSingleLine } from "./terminal.ts";

const TITLE = "Where each tool lives (saved as you change it)";
const LEGEND =
  "direct: in every prompt · deferred: until tool_search loads it · under exec: called from code";
const VISIBLE_ROWS = 12;
const DESCRIPTION_LENGTH = 200;

function toItem({ name, description, placement, placements }: PickerRow): SettingItem {
  return {
    id: name,
    label: toSingleLine(name),
    description: truncateToWidth(toSingleLine(description), DESCRIPTION_LENGTH, "…"),
    currentValue: placement,
    values: placements,
  };
}

function pickInTerminal(ctx: ExtensionContext, host: Host, rows: PickerRow[]): Promise<void> {
  const items = new Map(rows.map((row) => [row.name, toItem(row)]));

  return ctx.ui.custom<void>((tui, theme, _keybindings, done) => {
    // tool_search's placement constrains the others, so every row is updated.
    async function savePlacement(name: string, placement: string): Promise<void> {
      for (const row of (await host.requestWithChanges("pi.setPlacement", { name, placement }))
        .rows) {
        Object.assign(items.get(row.name) ?? {}, toItem(row));
      }
      tui.requestRender();
    }

    const list = new SettingsList(
      [...items.values()],
      VISIBLE_ROWS,
      getSettingsListTheme(),
      (name, placement) =>
        savePlacement(name, placement).catch((error: Error) => reportWarning(ctx, error.message)),
      () => done(),
      { enableSearch: true },
    );
    const createBorder = (): DynamicBorder => new DynamicBorder((text) => theme.fg("border", text));
    const heading = new Text(`${theme.bold(TITLE)}\n${theme.fg("muted", LEGEND)}`, 1, 1);
    const frame = new Container();
    for (const part of [createBorder(), heading, list, createBorder()]) frame.addChild(part);
    return Object.assign(frame, { handleInput: (data: string) => list.handleInput(data) });
  });
}

/** For RPC clients, which have Pi's plain dialogs only. */
async function pickInDialogs(ctx: ExtensionContext, host: Host, rows: PickerRow[]): Promise<void> {
  for (;;) {
    const labels = rows.map(({ name, placement }) => `${toSingleLine(name)}: ${placement}`);
    const row = rows[labels.indexOf((await ctx.ui.select(TITLE, labels)) ?? "")];
    if (row === undefined) return;

    const placement = await ctx.ui.select(toSingleLine(row.name), row.placements);
    if (placement !== undefined)
      ({ rows } = await host.requestWithChanges("pi.setPlacement", { name: row.name, placement }));
  }
}

export async function pickTools(ctx: ExtensionContext, host: Host): Promise<void> {
  const { rows } = await host.requestWithChanges("pi.rows");
  await (ctx.mode === "tui" ? pickInTerminal : pickInDialogs)(ctx, host, rows);
}
