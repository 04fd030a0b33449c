// Answers verification's requests with onnxruntime-web, in a worker of Node.js or of a browser.
import type * as Ort from "onnxruntime-web";
import { DATA_TYPES } from "../data-types.js";
import type { Reply, Request, Tensor } from "./engine.js";

export class Runner {
  readonly #sessions = new Map<number, Ort.InferenceSession>();

  constructor(
    private readonly load: () => Promise<typeof Ort>,
    private readonly weightsAt: (path: string) => string | Blob,
  ) {}

  async answer(request: Request): Promise<Reply> {
    try {
      return await this.#answer(request);
    } catch (error) {
      const words = (error instanceof Error ? error.message : String(error)).replace(/\s+/g, " ");
      return error instanceof WebAssembly.RuntimeError
        ? { failure: { code: "engine.crash", what: `onnxruntime-web crashes (${words})` } }
        : { failure: { code: "engine.fails", what: words.trim() } };
    }
  }

  async #answer(request: Request): Promise<Reply> {
    const ort = await this.load();
    ort.env.wasm.numThreads = 1;
    ort.env.logLevel = "fatal";
    for (const id of request.released) {
      await this.#sessions.get(id)?.release();
      this.#sessions.delete(id);
    }
    if (request.call === "start") return { version: ort.env.versions.web };
    if (request.call === "load") {
      const { model, weights, optimizes } = request;
      const session = await ort.InferenceSession.create(model, {
        // Fusing and repacking depend on the nodes around an operator, and change how it rounds.
        graphOptimizationLevel: optimizes ? "all" : "disabled",
        extra: { session: { disable_prepacking: optimizes ? "0" : "1" } },
        externalData: weights.map((path) => ({ path, data: this.weightsAt(`/${path}`) })),
        logSeverityLevel: 4,
      });
      this.#sessions.set(request.session, session);
      return {};
    }
    const feeds = request.inputs.map((input) => [input.name, toOrt(ort, input)] as const);
    const results = await this.#sessions
      .get(request.session)!
      .run(Object.fromEntries(feeds), [...new Set(request.outputs)], { logSeverityLevel: 4 });
    return { outputs: Object.entries(results).map(([name, tensor]) => fromOrt(name, tensor)) };
  }
}

function toOrt(ort: typeof Ort, { type, shape, bytes, strings }: Tensor): Ort.Tensor {
  if (type === "string") return new ort.Tensor(type, strings, shape);
  const array = DATA_TYPES[type as keyof typeof DATA_TYPES]?.[1] ?? "Uint8Array";
  const data = new (globalThis[array] as new (buffer: ArrayBuffer) => Uint8Array)(bytes.buffer);
  return new ort.Tensor(type as "uint8", data, shape);
}

function fromOrt(name: string, { type, dims, data }: Ort.Tensor): Tensor {
  const tensor = { name, type, shape: [...dims], bytes: new Uint8Array(), strings: [] };
  if (Array.isArray(data)) return { ...tensor, strings: data };
  return {
    ...tensor,
    bytes: new Uint8Array(data.buffer as ArrayBuffer, data.byteOffset, data.byteLength),
  };
}
