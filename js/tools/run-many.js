// Runs the program once for each line of its input, a JSON list of a folder and arguments. Each
// run's output ends with a line that has a NUL and its exit status. One process saves start-ups.
import { readFileSync, writeSync } from "node:fs";
import { useHostFiles } from "../dist/rewriter/host-files.js";
import { CtrlC } from "../dist/rewriter/interrupt.js";
import { Program } from "../dist/rewriter/program.js";

for (const line of readFileSync(0, "utf8").trim().split("\n")) {
  const [folder, ...words] = JSON.parse(line);
  process.chdir(folder);
  const program = await Program.start({});
  useHostFiles(program.runtime, new CtrlC());
  writeSync(1, `\0${await program.run(words)}\n`);
}
