// Generated catalogs of any size, shaped like MCP servers' tools, and queries for them.

const splitWords = (text) => text.split(/\s+/);
const VERBS = splitWords(`get list create update delete search export import archive restore approve
  assign cancel compare download upload merge publish schedule validate`);
const NOUNS = splitWords(`account address alert article asset backup booking branch budget calendar
  campaign certificate channel cluster comment commit contact contract customer dashboard database
  deployment device document domain employee event expense directory image incident invoice issue
  label meeting message metric order package payment pipeline playlist product project report
  secret shipment snapshot task ticket`);
const TRAITS =
  splitWords(`active annual billing cached custom daily default draft encrypted external
  failed global hidden internal legacy linked local monthly nested pending primary private public
  recent regional remote shared signed staging temporary urgent`);

/** Returns the items of a list in a pseudorandom order that depends only on `seed`. */
function createPicker(seed) {
  let state = Math.imul(seed + 1, 2654435761) >>> 0;
  return (list) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return list[(state >>> 8) % list.length];
  };
}

function makeTool(index) {
  const pick = createPicker(index);
  const [verb, noun] = [pick(VERBS), pick(NOUNS)];
  const pickNounPhrase = () => `${pick(TRAITS)} ${pick(NOUNS)}`;
  const createParameter = () => [
    pickNounPhrase().replace(" ", "_"),
    {
      type: "string",
      description: `The ${pickNounPhrase()} to ${pick(VERBS)}, by its name or number.`,
    },
  ];
  return {
    name: `mcp__site${Math.floor(index / 20)}__${verb}_${noun}_${index % 20}`,
    description:
      `Use this to ${verb} a ${pick(TRAITS)} ${noun} of the ${pickNounPhrase()}. ` +
      `Returns the ${pickNounPhrase()} and each ${pickNounPhrase()} that belongs to it.`,
    parameters: { type: "object", properties: Object.fromEntries([0, 1, 2].map(createParameter)) },
  };
}

/** Each query has two to five words. */
function makeQuery(index) {
  const pick = createPicker(-2 - index);
  const all = [VERBS, NOUNS, TRAITS, NOUNS, NOUNS].map(pick);
  return all.slice(0, 2 + (index % 4)).join(" ");
}

export const makeTools = (count) => Array.from({ length: count }, (_, i) => makeTool(i));
export const makeQueries = (count) => Array.from({ length: count }, (_, i) => makeQuery(i));

/** Returns `count` copies of entries of `tools`, each with a unique name. */
export const repeatTools = (tools, count) =>
  Array.from({ length: count }, (_, i) => {
    const { name, description, parameters } = tools[i % tools.length];
    return { name: `${name}_${i}`, description, parameters };
  });
