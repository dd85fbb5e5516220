// A project that is bound to a site of the stand-in backend.
import { ExampleFixture } from "./example-fixture.js";
import { startBackend } from "./sites.js";

export const MANIFEST = ".openai/hosting.json";
export const project_id = "site-1";

export function createRequest(operation, params) {
  const [resource, action] = operation.split(".");
  return { resource, action, params };
}

export async function createSitesFixture(t, files = { [MANIFEST]: { project_id } }) {
  const fixture = new ExampleFixture(t);
  const backend = await startBackend(t, fixture);
  const callSitesAll = async (inputs) =>
    (await fixture.callAll("sites", inputs)).map((reply) => JSON.parse(reply));
  fixture.writeFiles(files);
  return {
    fixture,
    backend,
    callSitesAll,
    callSites: async (operation, params) =>
      (await callSitesAll([createRequest(operation, params)]))[0],
    // The command that sites_publish runs after approval.
    callPublish: async (operation, params) =>
      JSON.parse(
        (await fixture.runProgram("toolcrib-sites", ["publish"], createRequest(operation, params)))
          .stdout,
      ),
  };
}
