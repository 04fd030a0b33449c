// What verification asks of the worker that runs models. wasm/rewriter/engine.cpp is the other end.

export interface Tensor {
  name: string;
  type: string;
  shape: number[];
  bytes: Uint8Array<ArrayBuffer>;
  /** In place of `bytes`, for strings. */
  strings: string[];
}

export type Request = {
  /** Sessions that are no longer needed. */
  released: number[];
  seconds: number;
} & (
  | { call: "start" }
  /** `weights` are paths from the root of the program's files. */
  | { call: "load"; session: number; model: Uint8Array; weights: string[]; optimizes: boolean }
  | { call: "run"; session: number; inputs: Tensor[]; outputs: string[] }
);

export interface Reply {
  version?: string;
  outputs?: Tensor[];
  failure?: { code: "engine.fails" | "engine.crash" | "engine.timeout"; what: string };
}

/** After a crash or a timeout, it starts a new worker. */
export interface Engine {
  isAsync: boolean;
  ask(request: Request): Reply | Promise<Reply>;
}

export function timeout({ seconds }: Request): Reply {
  const what = `onnxruntime-web does not finish within ${seconds} s`;
  return { failure: { code: "engine.timeout", what } };
}

export function endsWorker({ failure }: Reply): boolean {
  return failure !== undefined && failure.code !== "engine.fails";
}
