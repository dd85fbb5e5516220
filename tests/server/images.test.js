// A reply's images stay within what the official SDK's client and model providers accept.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../support/harness.js";
import {
  CONNECTION_MODES,
  connect,
  createFixture,
  getResultText,
  LONG_YIELD_PRAGMA,
} from "./support.js";

const [legacyStdio] = CONNECTION_MODES;

/** Images of 8001x2 pixels in each format, written by Pillow. */
const WIDE_IMAGE_DIRECTORY = join(root, "tests/fuzz/seeds/image");

/** Defines showPng(length) in a cell: it shows a 1x1 PNG that is padded to `length` of base64. */
const SHOW_PNG = `${LONG_YIELD_PRAGMA}const showPng = (length) => image({ type: "image", data:
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg"
    .padEnd(length, "A") });`;

const getImageLengths = ({ content }) => content.flatMap(({ data }) => data?.length ?? []);

test("images that exceed the reply size limit are omitted, and the connection stays open", async (t) => {
  const { exec } = await connect(createFixture(t), legacyStdio);
  const result = await exec(
    `${SHOW_PNG} for (const length of [4e6, 4e6, 4e6, 4e6, 100]) showPng(length)`,
  );

  assert.deepEqual(getImageLengths(result), [4e6, 4e6, 100]);
  assert.match(
    getResultText(result),
    /Image 3 was left out: .*another cell\.\nImage 4 was left out/,
  );
  assert.match(getResultText(await exec(`${LONG_YIELD_PRAGMA}text(1)`)), /^Script completed\n1/);
});

test("an image with too many bytes or pixels for a provider is omitted", async (t) => {
  const { exec } = await connect(createFixture(t), legacyStdio);
  const limit = 5 * 2 ** 20;
  const large = await exec(`${SHOW_PNG} showPng(${limit + 4}); showPng(${limit})`);
  assert.deepEqual(getImageLengths(large), [limit]);
  assert.match(getResultText(large), /Image 1 was left out: it has 5242884 bytes/);

  const images = readdirSync(WIDE_IMAGE_DIRECTORY).map((name) => ({
    type: "image",
    data: readFileSync(join(WIDE_IMAGE_DIRECTORY, name), "base64"),
  }));
  const wide = await exec(
    `${LONG_YIELD_PRAGMA}for (const item of ${JSON.stringify(images)}) image(item)`,
  );
  assert.deepEqual(getImageLengths(wide), []);
  assert.equal(getResultText(wide).match(/left out: it has 8001x2 pixels/g).length, 6);
});
