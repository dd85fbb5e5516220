// Seeded random inputs for differential tests. The variable SEED selects another sequence.
let state = Number(process.env.SEED ?? 1);

export function generateRandomInt(limit) {
  state = (state * 48271) % 2147483647;
  return state % limit;
}

export const pickRandom = (items) => items[generateRandomInt(items.length)];
export const generateArray = (count, createItem) => Array.from({ length: count }, createItem);

// Concatenates up to `maxCount` of `parts`.
export const generateRandomString = (maxCount, parts) =>
  generateArray(generateRandomInt(maxCount + 1), () => pickRandom(parts)).join("");
