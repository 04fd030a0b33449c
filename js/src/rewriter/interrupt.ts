// The program blocks its thread, so no handler of a signal would run before it has ended.
import { rmSync } from "node:fs";
import { runInNewContext } from "node:vm";

export class CtrlC {
  /** The paths that the program's temporary files have had. */
  readonly temporaries = new Set<string>();

  /** If Ctrl+C stops the run, the temporary files are removed before the signal ends the process. */
  catchDuring<Result>(run: () => Result): Result {
    try {
      return runInNewContext("run()", { run }, { breakOnSigint: true }) as Result;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_INTERRUPTED") {
        for (const path of this.temporaries) rmSync(path, { force: true });
        process.kill(process.pid, "SIGINT");
      }
      throw error;
    }
  }

  /** For before a call that may wait for a pipe's other end, which a caught signal does not stop. */
  stopCatching(): void {
    // A signal gets its default action back when its last listener is removed.
    const listener = () => {};
    process.on("SIGINT", listener).off("SIGINT", listener);
  }
}
