import type { Target } from "../dist/rewriter/program.js";

/** tools/site.js asks the program for them, so that they are there before it has loaded. */
declare const PROGRAM_TARGETS: Target[];

export const TARGETS = PROGRAM_TARGETS;
