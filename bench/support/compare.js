// Tables that compare toolcrib with its peers.
import { drivers, SUBJECT } from "../peers/index.js";
import { withoutPeers } from "./options.js";
import { formatRatio } from "./table.js";

/** The runtimes to measure. toolcrib is the first. */
export const names = withoutPeers ? [SUBJECT] : Object.keys(drivers);

export const openRuntime = async (name) => (await drivers[name]()).open();

/** Returns the minimum of the peers' values in `{ name: value }`. A failed peer has no value. */
export const getBestPeerValue = (values) =>
  Math.min(...names.slice(1).map((n) => values[n] ?? Infinity));

/** Formats the ratio for the last column, which is empty if no peer has a value. */
export const formatAdvantage = (ratio) => (Number.isFinite(ratio) ? formatRatio(ratio) : "");

export const createHeader = (first) => [first, ...names, "Best peer / toolcrib"];

export const createRow = (title, values) => [
  title,
  ...names.map((name) => values[name] ?? "fails"),
  formatAdvantage(getBestPeerValue(values) / values[SUBJECT]),
];
