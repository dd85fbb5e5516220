// The scopes of an approval, as a field of the elicitation form.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  CONNECTION_MODES,
  connect,
  connectTo,
  createFixture,
  getContextHandle,
  getResultText,
  LEGACY,
  LONG_YIELD_PRAGMA,
  MODERN,
  serveHttp,
  TOKEN,
} from "./support.js";

const WIPE_TWICE = `${LONG_YIELD_PRAGMA}await tools.wipe("a"); await tools.wipe("b")`;
const createAcceptance = (scope) => ({ action: "accept", content: { scope } });

for (const mode of CONNECTION_MODES) {
  test(`${mode.name}: a grant lasts for its cell or session`, async (t) => {
    const fixture = createFixture(t);
    const scopes = ["once", "cell", "session"];
    const schemas = [];
    const onElicit = ({ requestedSchema }) =>
      createAcceptance(scopes[schemas.push(requestedSchema) - 1]);
    const { call } = await connect(fixture, { ...mode, onElicit });

    const first = await call("exec", { code: WIPE_TWICE });
    const context = mode.era === MODERN ? getContextHandle(first) : undefined;
    await call("exec", { code: WIPE_TWICE, context });
    await call("exec", { code: WIPE_TWICE, context });
    assert.equal(fixture.read("wiped"), "a\nb\n".repeat(3));
    assert.deepEqual(
      schemas.map(({ properties }) => properties.scope.enum),
      [scopes, scopes, scopes],
    );
  });
}

for (const era of [LEGACY, MODERN]) {
  test(`${era}: a grant does not reach another HTTP client with the same token`, async (t) => {
    const fixture = createFixture(t);
    const { url } = await serveHttp(fixture);
    const headers = { authorization: `Bearer ${TOKEN}` };

    for (const response of [createAcceptance("session"), { action: "decline" }]) {
      const client = await connectTo({ url, headers }, era, { onElicit: () => response });
      t.after(() => client.close());
      await client.callTool({ name: "exec", arguments: { code: WIPE_TWICE } });
    }
    assert.equal(fixture.read("wiped"), "a\nb\n");
  });
}

test("a grant does not approve a call that is declined in the same round", async (t) => {
  const onElicit = ({ message }) =>
    message.includes("beta") ? { action: "decline" } : createAcceptance("session");
  const { exec } = await connect(createFixture(t), { era: MODERN, onElicit });
  const result = await exec(`${LONG_YIELD_PRAGMA}
    const all = await Promise.allSettled(["alpha", "beta"].map((x) => tools.wipe(x)));
    text(all.map(({ status }) => status).join())`);

  assert.match(getResultText(result), /fulfilled,rejected/);
});
