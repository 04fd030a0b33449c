import { type MessagePort, workerData } from "node:worker_threads";
import type { Request } from "./engine.js";
import { hostPath } from "./host-files.js";
import { Runner } from "./onnxruntime.js";

const { port, answered } = workerData as { port: MessagePort; answered: Int32Array };
const runner = new Runner(() => import("onnxruntime-web"), hostPath);

port.on("message", (request: Request) => {
  void runner.answer(request).then((reply) => {
    port.postMessage(reply);
    Atomics.store(answered, 0, 1);
    Atomics.notify(answered, 0);
  });
});
