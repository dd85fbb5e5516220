// Timing and the statistics that the benchmarks report.
import { setTimeout as sleep } from "node:timers/promises";

/** Runs `action` once and resolves to `{ ms, value }`. */
export async function measureDuration(action) {
  const start = performance.now();
  const value = await action();
  return { ms: performance.now() - start, value };
}

export function computeQuantile(values, fraction) {
  const sorted = values.toSorted((a, b) => a - b);
  const index = (sorted.length - 1) * fraction;
  const [below, above] = [sorted[Math.floor(index)], sorted[Math.ceil(index)]];
  return below + (above - below) * (index % 1);
}

export const computeSum = (values) => values.reduce((total, value) => total + value, 0);
export const computeMedian = (values) => computeQuantile(values, 0.5);
export const computeGeometricMean = (values) =>
  Math.exp(computeSum(values.map(Math.log)) / values.length);

/** Returns `items` rotated by `offset`, so that no runtime always runs first. */
export const rotateItems = (items, offset) =>
  items.map((_, i) => items[(i + offset) % items.length]);

/**
 * Returns the median milliseconds of `action` over `rounds` runs, after `warmups` untimed runs.
 * `check` receives each run's value, untimed, and throws if it is wrong. A delay before each run
 * lets the previous run's cleanup finish, as a model's turn would.
 */
export async function measureMedianMs(action, options) {
  return (await compareMs({ action }, options)).action;
}

/** Like measureMedianMs() for `{ name: action }`, with the runs interleaved. Returns `{ name: ms }`. */
export async function compareMs(actions, { rounds = 15, warmups = 1, pauseMs = 0, check } = {}) {
  const names = Object.keys(actions);
  const samples = new Map(names.map((name) => [name, []]));
  for (let round = 0; round < warmups + rounds; round++) {
    for (const name of rotateItems(names, round)) {
      if (pauseMs > 0) await sleep(pauseMs);
      const { ms, value } = await measureDuration(actions[name]);
      await check?.(value, name);
      if (round >= warmups) samples.get(name).push(ms);
    }
  }
  return Object.fromEntries(names.map((name) => [name, computeMedian(samples.get(name))]));
}
