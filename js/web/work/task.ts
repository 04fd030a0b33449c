// Work in a worker, as a view sees it: its progress, its end, and a way to stop it.
import { useEffect, useRef, useState } from "preact/hooks";
import { type Jobs, type Message, type Refusal, refusalOf } from "./protocol.js";

export type Run = <Job extends keyof Jobs>(
  job: Job,
  ...operands: Parameters<Jobs[Job]>
) => ReturnType<Jobs[Job]>;

export type State<Result> =
  | { is: "idle" | "cancelled" }
  | { is: "busy"; progress: string }
  | { is: "done"; result: Result }
  | { is: "refused"; refusal: Refusal };

export interface Task<Result> {
  state: State<Result>;
  /** Ends the work that was started before. */
  start: (progress: string, work: (run: Run) => Promise<Result>) => void;
  stop: (is: "idle" | "cancelled") => void;
}

export function useTask<Result>(): Task<Result> {
  const [state, setState] = useState<State<Result>>({ is: "idle" });
  const current = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => current.current?.abort(), []);

  function start(progress: string, work: (run: Run) => Promise<Result>) {
    current.current?.abort();
    const { signal } = (current.current = new AbortController());
    const update = (next: State<Result>) => signal.aborted || setState(next);
    const run = (job: string, ...operands: unknown[]) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        const worker = new Worker("worker.js", { type: "module" });
        signal.onabort = () => worker.terminate();
        worker.onerror = ({ message }) =>
          reject(new Error(message ?? "a part of the page cannot be fetched"));
        worker.onmessage = ({ data }: MessageEvent<Message>) => {
          if ("progress" in data) return update({ is: "busy", progress: data.progress });
          worker.terminate();
          if ("result" in data) resolve(data.result);
          else reject(Object.assign(new Error(), data.refusal));
        };
        worker.postMessage({ job, operands });
      });
    update({ is: "busy", progress });
    work(run as Run).then(
      (result) => update({ is: "done", result }),
      (error) => update({ is: "refused", refusal: refusalOf(error) }),
    );
  }

  function stop(is: "idle" | "cancelled") {
    current.current?.abort();
    setState({ is });
  }

  return { state, start, stop };
}
