#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { CleaveError } from "./error.js";
import { programPath, useHostFiles } from "./rewriter/host-files.js";
import { CtrlC } from "./rewriter/interrupt.js";
import { NodeEngine } from "./rewriter/node-engine.js";
import { Program } from "./rewriter/program.js";

// A run is short. V8 would check every function first, and optimise many that are nearly done.
setFlagsFromString("--wasm-lazy-validation --wasm-tiering-budget=100000000");

try {
  const program = await Program.start({ NO_COLOR: process.env.NO_COLOR ?? "" }, new NodeEngine());
  const ctrlC = new CtrlC();
  useHostFiles(program.runtime, ctrlC);
  process.exit(await ctrlC.catchDuring(() => program.run(process.argv.slice(2).map(programPath))));
} catch (error) {
  if (!(error instanceof CleaveError)) throw error;
  console.error(`error: ${error.message}`);
  process.exit(2);
}
