// An idle worker runs this script, discarding its frames, so that the engine links common code.
// It leaves no change that a script can observe: even its regex does not match.
const lazyGlobals = {
  tools: Object.getOwnPropertyDescriptor(globalThis, "tools"),
  searchTools: Object.getOwnPropertyDescriptor(globalThis, "searchTools"),
};
const calls = ["a"].map((name) => tools[name] ?? searchTools(name));
Object.defineProperties(globalThis, lazyGlobals);
for (const reply of await Promise.all(calls)) {
  const lines = JSON.stringify({ reply }).split("\n");
  text(lines.filter((line) => !/\d+x/.test(line.padEnd(20))).join(""));
}
