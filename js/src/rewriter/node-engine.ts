// Runs models in a thread, and blocks until it answers.
import { MessageChannel, Worker, receiveMessageOnPort } from "node:worker_threads";
import { type Engine, type Reply, type Request, endsWorker, timeout } from "./engine.js";

function startWorker() {
  const { port1: port, port2 } = new MessageChannel();
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(new URL("./node-engine-worker.js", import.meta.url), {
    workerData: { port: port2, answered },
    transferList: [port2],
    stdout: true,
    stderr: true,
  });
  return { worker, port, answered };
}

export class NodeEngine implements Engine {
  readonly isAsync = false;
  #running?: ReturnType<typeof startWorker>;

  ask(request: Request): Reply {
    const { worker, port, answered } = (this.#running ??= startWorker());
    Atomics.store(answered, 0, 0);
    port.postMessage(request);
    Atomics.wait(answered, 0, 0, request.seconds * 1000);
    const reply = (receiveMessageOnPort(port)?.message as Reply | undefined) ?? timeout(request);
    if (endsWorker(reply)) {
      void worker.terminate();
      this.#running = undefined;
    }
    return reply;
  }
}
