// A stand-in for Herdr on a Unix socket, written from the source of herdrdev/herdr 0.9.5. Its
// panels write session files as Pi does, and render dialogs as pi-ask does at 62e6f78f of
// IgorWarzocha/howaboua-pi-stuff.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";

const COLUMN_COUNT = 80;
const BORDER = "─".repeat(COLUMN_COUNT);
const READ_SOURCES = ["visible", "recent", "recent_unwrapped", "detection"];
const KEY_PATTERN =
  /^((ctrl|alt|shift|super)\+)*(.|f\d+|space|enter|return|esc(ape)?|tab|backspace|left|right|up|down)$/i;

const wrapText = (text) => text.match(/\S.{0,78}(?=\s|$)/g).map((line) => ` ${line}`);
const truncateLine = (line) =>
  line.length > COLUMN_COUNT ? `${line.slice(0, COLUMN_COUNT - 3)}...` : line;
const createError = (code, message) => ({ error: { code, message } });

class Panel {
  screen = "";
  inputs = [];
  onInput = () => {};
  #last = null;
  #count = 0;

  constructor(dir, id, fields) {
    this.path = join(dir, `${id}.jsonl`);
    this.info = {
      pane_id: id,
      terminal_id: `term_${id}`,
      agent: "pi",
      agent_status: "idle",
      foreground_cwd: "/work",
      agent_session: { source: "herdr:pi", agent: "pi", kind: "path", value: this.path },
      ...fields,
    };
  }

  set status(status) {
    this.info.agent_status = status;
  }

  /** Appends a message to the session, and returns its entry's id. */
  addMessage(message, parentId = this.#last) {
    this.#last = `e${++this.#count}`;
    appendFileSync(
      this.path,
      `${JSON.stringify({ type: "message", id: this.#last, parentId, message })}\n`,
    );
    return this.#last;
  }

  addUserMessage(text, parentId) {
    return this.addMessage({ role: "user", content: [{ type: "text", text }] }, parentId);
  }

  addAssistantMessage(text, parentId) {
    return this.addMessage(
      {
        role: "assistant",
        content: [
          { type: "thinking", thinking: "hm" },
          { type: "text", text },
        ],
      },
      parentId,
    );
  }

  /** Renders Pi's screen with `history` above an editor that contains `editorText`. */
  showEditor(history, editorText) {
    this.screen = [history, BORDER, editorText, BORDER, "/work"].join("\n");
  }

  /** Records a call of the `ask` tool, and renders the first tab of its dialog. */
  showAsk(id, prompts, { handoff } = {}) {
    const args = {
      handoff,
      prompts: prompts.map((prompt) => ({
        ...prompt,
        choices: prompt.choices.map((label) => ({ label })),
      })),
    };
    this.addMessage({
      role: "assistant",
      content: [{ type: "toolCall", id, name: "ask", arguments: args }],
    });

    const [{ title, choices, multiple }] = prompts;
    const labels = choices.map((label) => label.trim()).filter(Boolean);
    if (handoff && labels.length === 0) labels.push("Done", "Could not complete");
    const tabs = [...prompts.map((_, index) => `□ ${index + 1}`), handoff ? "Resume" : "Review"];
    this.screen = [
      BORDER,
      `  ${tabs.join("   ")}`,
      "",
      ...(handoff ? [" Human action needed", ""] : []),
      ...wrapText(title),
      multiple ? " Choose any that apply" : " Choose one",
      "",
      ...[...labels, "Other/rephrase"].map((label, index) => `${index ? " " : ">"}   ${label}`),
      "",
      "  Comment (optional)",
      BORDER,
    ]
      .map(truncateLine)
      .join("\n");
    // Only Herdr's Pi integration reports this status.
    if (this.info.agent_session) this.status = "blocked";
  }
}

export async function startHerdr(t, fixture) {
  const panels = new Map();
  const herdr = {
    snapshot: { tabs: [], workspaces: [] },
    openPane(id, fields) {
      panels.set(id, new Panel(fixture.root, id, fields));
      return panels.get(id);
    },
  };

  function sendInput({ pane_id, ...input }) {
    const panel = panels.get(pane_id);
    const invalidKey = input.keys?.find((key) => !KEY_PATTERN.test(key));
    if (!panel) return createError("pane_not_found", `pane ${pane_id} not found`);
    if (invalidKey) return createError("invalid_key", `unsupported key ${invalidKey}`);
    panel.inputs.push(input);
    panel.onInput(input);
    return { result: { type: "ok" } };
  }

  function handleRequest({ id, method, params }) {
    if (typeof id !== "string" || !params) return createError("invalid_request", "missing field");
    if (method === "pane.send_input") return sendInput(params);

    const panes = [...panels.values()].map(({ info }) => info);
    const agents = panes.filter(({ agent }) => agent);
    if (method === "session.snapshot")
      return {
        result: { type: "session_snapshot", snapshot: { agents, panes, ...herdr.snapshot } },
      };

    // A target is the exact pane id or name of an agent; a shell pane is not found.
    const { target, ...options } = params;
    const agent =
      agents.find(({ pane_id }) => pane_id === target) ??
      agents.find(({ name }) => name === target);
    if (!agent) return createError("agent_not_found", `agent target ${target} not found`);
    if (method === "agent.get") return { result: { type: "agent_info", agent } };
    if (method !== "agent.read" || !READ_SOURCES.includes(options.source))
      return createError("invalid_request", "unknown variant");

    const panel = panels.get(agent.pane_id);
    const text = panel.screen.split("\n").slice(-options.lines).join("\n");
    panel.lastRead = options;
    return { result: { type: "pane_read", read: { text } } };
  }

  const server = createServer((socket) => {
    socket.on("error", () => {});
    createInterface(socket).once("line", (line) =>
      socket.end(herdr.rawResponse ?? `${JSON.stringify(handleRequest(JSON.parse(line)))}\n`),
    );
  });
  fixture.env.HERDR_SOCKET_PATH = join(fixture.root, "herdr.sock");
  fixture.env.HERDR_PANE_ID = "self";
  await once(server.listen(fixture.env.HERDR_SOCKET_PATH), "listening");
  t.after(() => server.close());
  return herdr;
}
