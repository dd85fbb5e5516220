// node bundle-in-root.js ARCHIVE ROOT-DIRECTORY: tests the bundle in another distribution's root
// file system. scripts/test-distributions runs it.
import { resolve } from "node:path";
import { test } from "node:test";
import { checkBundle } from "./bundle-checks.js";
import { UnprivilegedUser } from "./unprivileged-user.js";

const [archive, rootDirectory] = process.argv.slice(2).map((path) => resolve(path));

test(`the bundle works in ${rootDirectory}`, async (t) => {
  const user = await UnprivilegedUser.create();
  t.after(() => user.removeFiles());
  await checkBundle(t, { user, archive, rootDirectory: await user.makeReadable(rootDirectory) });
});
