// The program blocks its thread, so no handler of a signal would run before it has ended.
import { rmSync, statSync } from "node:fs";
import { runInNewContext } from "node:vm";

function isPipe(path: string): boolean {
  try {
    return statSync(path).isFIFO();
  } catch {
    return false;
  }
}

/** If Ctrl+C stops the run, its temporary files are removed before the signal ends the process. */
export function withCtrlC<Result>(
  run: () => Result,
  words: readonly string[],
  temporaries: ReadonlySet<string>,
): Result {
  // A caught signal does not end the wait for a pipe's other end.
  const breakOnSigint = !words.some(isPipe);
  try {
    return runInNewContext("run()", { run }, { breakOnSigint }) as Result;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_INTERRUPTED") {
      for (const path of temporaries) rmSync(path, { force: true });
      process.kill(process.pid, "SIGINT");
    }
    throw error;
  }
}
