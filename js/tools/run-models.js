// Runs ONNX models on onnxruntime-web's WebGPU back end, for bench/compat. Each line of standard
// input is a request, and each line of standard output its reply.
import { createInterface } from "node:readline";
import { openPage } from "./browser.js";

const { page, close } = await openPage();
try {
  for await (const line of createInterface({ input: process.stdin })) {
    try {
      const results = await page.evaluate(
        async ({ path, request }) => (await import(path)).run(request),
        { path: "/tools/run-models-page.js", request: JSON.parse(line) },
      );
      console.log(JSON.stringify({ results }));
    } catch (error) {
      console.log(JSON.stringify({ error: String(error).split("\n")[0] }));
      // A failure can leave onnxruntime unusable.
      await page.reload();
    }
  }
} finally {
  await close();
}
