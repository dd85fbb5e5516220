// Under `toolcrib mcp`, a saved script uses the caller's servers and prompts the caller's user.
import assert from "node:assert/strict";
import { test } from "node:test";
import { defineScripts, prefixPaths } from "../commands/support.js";
import {
  connect,
  createFixture,
  createReferenceServerEntry,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
} from "./support.js";

for (const era of [LEGACY, MODERN]) {
  test(`${era}: an inner call of a saved script is approved, and reaches its server`, async (t) => {
    const shout = "return (await tools.mcp__all__echo({ message: input })).content[0].text";
    const fixture = createFixture(t, {
      servers: { all: createReferenceServerEntry("everything") },
      files: {
        ...prefixPaths("dynamic-tools", defineScripts({ shout })),
        "toolcrib.toml": '[policy]\nask = ["mcp__all__echo"]',
      },
    });
    const messages = [];
    const onElicit = ({ message }) => {
      messages.push(message);
      return { action: "accept", content: {} };
    };
    const { exec } = await connect(fixture, { era, transport: "stdio", onElicit });
    const code = `${LONG_YIELD_PRAGMA}text(await tools.shout("hi"))`;

    const result = await exec(code);
    assert.match(getResultText(result), /Echo: hi/);
    assert.match(messages.join(), /^Allow the tool mcp__all__echo/);
  });
}
