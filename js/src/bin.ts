#!/usr/bin/env node
import { CleaveError } from "./error.js";
import { programPath, useHostFiles } from "./rewriter/host-files.js";
import { NodeEngine } from "./rewriter/node-engine.js";
import { Program } from "./rewriter/program.js";

const program = await Program.start({ NO_COLOR: process.env.NO_COLOR ?? "" }, new NodeEngine());
useHostFiles(program.runtime);
try {
  process.exit(await program.run(process.argv.slice(2).map(programPath)));
} catch (error) {
  if (!(error instanceof CleaveError)) throw error;
  console.error(`error: ${error.message}`);
  process.exit(2);
}
