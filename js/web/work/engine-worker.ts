import * as ort from "onnxruntime-web/wasm";
import type { Request } from "../../dist/rewriter/engine.js";
import { FOLDER } from "../../dist/rewriter/folder.js";
import { Runner } from "../../dist/rewriter/onnxruntime.js";
import type { Files } from "./protocol.js";

let files: Files;
const runner = new Runner(
  () => Promise.resolve(ort),
  (path) => files.get(path.slice(FOLDER.length + 1))!,
);

onmessage = async ({ data }: MessageEvent<{ request: Request; files?: Files }>) => {
  files = data.files ?? files;
  postMessage(await runner.answer(data.request));
};
