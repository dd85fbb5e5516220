// Runs one function in a cell and in Node, and compares the results.
import assert from "node:assert/strict";
import { openCrib, runCell } from "./harness.js";

function collectResults(probe, cases) {
  return cases.map((input) => {
    try {
      return probe(input);
    } catch (error) {
      return `throws ${error.name}`;
    }
  });
}

export async function assertSameAsNode(t, cases, probe) {
  const code = `text(JSON.stringify((${collectResults})(${probe}, JSON.parse(inputs.cases))))`;
  const output = await runCell(
    await openCrib(t),
    `// @exec: {"max_output_tokens": 100000}\n${code}`,
    {
      inputs: { cases: JSON.stringify(cases) },
    },
  );
  const actual = JSON.parse(output);
  const nodeResults = JSON.parse(JSON.stringify(collectResults(probe, cases)));
  const differences = cases
    .map((input, i) => ({ input, actual: actual[i], expected: nodeResults[i] }))
    .filter(({ actual, expected }) => JSON.stringify(actual) !== JSON.stringify(expected));
  assert.deepEqual(
    differences.slice(0, 6).map((each) => JSON.stringify(each)),
    [],
  );
}
