// The man page and the completions, against the commands and options that toolcrib really has.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { build, createWorkspace, defineShellTool, root, runCli } from "../support/harness.js";

const getHelp = async (...command) => (await runCli([...command, "--help"])).stdout;
const listCommands = async (...parent) =>
  (await getHelp(...parent)).match(/(?<=^ {2})[a-z]+/gm).map((name) => [...parent, name].join(" "));
const commands = [...(await listCommands()), ...(await listCommands("server"))];

test("the man page has every command and option", async () => {
  const page = execFileSync("man", ["--nh", "--nj", "-l", join(root, "packaging/toolcrib.1")], {
    encoding: "utf8",
  });
  for (const command of commands) {
    const options =
      (await getHelp(...command.split(" "))).match(/(?<=^ +(-., )?)--[a-z-]+/gm) ?? [];
    const missing = [`toolcrib ${command}`, ...options].filter((text) => !page.includes(text));
    assert.deepEqual(
      missing,
      [],
      `packaging/toolcrib.1 does not document these parts of \`toolcrib ${command}\``,
    );
  }
});

const SHELL_SETUP = {
  bash: ["bash --norc", `source ${root}/packaging/completions/toolcrib.bash`],
  zsh: ["zsh -f", `fpath+=(${root}/packaging/completions); autoload compinit; compinit -D -u`],
};
// Starts the shell $1 on a terminal, runs $2, then types each further argument and a tab.
const COMPLETION_DRIVER = String.raw`
  zmodload zsh/zpty
  zpty shell $1
  zpty -w shell $2
  for line in $argv[3,-1]; do
    zpty -w shell $line$'\t\C-aecho BEG""IN \C-e E""ND'
    zpty -r -m shell output '*BEGIN*END*'
    print -r -- $output
  done
  zpty -d shell`;

const COMPLETIONS = {
  "toolcrib desc": "toolcrib describe",
  "toolcrib search --lex": "toolcrib search --lexical",
  "toolcrib setup cl": "toolcrib setup claude",
  "toolcrib server logi": "toolcrib server login",
  "toolcrib server login a --no-b": "toolcrib server login a --no-browser",
  "toolcrib enable port": "toolcrib enable port_info",
  "toolcrib call gre": "toolcrib call greet",
  "toolcrib exec ce": "toolcrib exec cell.js",
  "toolcrib --tools . tru": "toolcrib --tools . trust",
};

for (const [shell, setup] of Object.entries(SHELL_SETUP)) {
  test(`${shell} completes commands, options, tools and files`, (t) => {
    const { dir, agentDir, cwd } = createWorkspace(t, {
      agentFiles: { "dynamic-tools/greet.toml": defineShellTool("echo hello") },
      projectFiles: { "cell.js": "" },
    });
    const PATH = `${build}:${process.env.PATH}`;
    const output = execFileSync(
      "zsh",
      ["-fc", COMPLETION_DRIVER, "zsh", ...setup, ...Object.keys(COMPLETIONS)],
      {
        cwd,
        // Without HISTFILE, bash saves its history while the directory is being removed.
        env: { HISTFILE: "", PATH, HOME: dir, TERM: "xterm", PI_CODING_AGENT_DIR: agentDir },
        encoding: "utf8",
        timeout: 120_000,
      },
    );
    assert.deepEqual(output.match(/(?<=BEGIN ).*?(?= END)/g), Object.values(COMPLETIONS));
  });
}
