const files = (await tools.find_files("*.c")).trim().split("\n");
const counts = await Promise.all(files.map((file) => tools.count_lines(file)));

const directories = new Map();
files.forEach((file, i) => {
  const directory = file.split("/")[1];
  directories.set(directory, (directories.get(directory) ?? 0) + Number(counts[i]));
});

text(`Lines of C, from ${files.length + 1} commands:`);
for (const [directory, lines] of [...directories].sort((a, b) => b[1] - a[1])) {
  text(`${String(lines).padStart(6)}  src/${directory}`);
}
