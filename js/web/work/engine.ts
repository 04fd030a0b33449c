// Runs models in a worker of their own, so that one which hangs can be stopped.
import {
  type Engine,
  type Reply,
  type Request,
  endsWorker,
  timeout,
} from "../../dist/rewriter/engine.js";
import type { Files } from "./protocol.js";

export class BrowserEngine implements Engine {
  readonly isAsync = true;
  #worker?: Worker;

  constructor(private readonly files: Files) {}

  async ask(request: Request): Promise<Reply> {
    const worker = (this.#worker ??= new Worker("engine-worker.js", { type: "module" }));
    let timer!: ReturnType<typeof setTimeout>;
    const reply = await new Promise<Reply>((resolve) => {
      timer = setTimeout(() => resolve(timeout(request)), request.seconds * 1000);
      worker.onmessage = ({ data }: MessageEvent<Reply>) => resolve(data);
      worker.onerror = () =>
        resolve({ failure: { code: "engine.crash", what: "onnxruntime-web's worker fails" } });
      worker.postMessage({ request, files: request.call === "load" ? this.files : undefined });
    });
    clearTimeout(timer);
    if (endsWorker(reply)) {
      worker.terminate();
      this.#worker = undefined;
    }
    return reply;
  }
}
