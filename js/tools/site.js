// Builds the static site in the folder that is named. `make site` adds its example models.
import { copyFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { Program } from "../dist/rewriter/program.js";

const folder = resolve(process.argv[2]);
const packageFolder = fileURLToPath(new URL("..", import.meta.url));

await build({
  absWorkingDir: packageFolder,
  entryPoints: [
    "main.tsx",
    "style.css",
    "webgpu/webgpu.js",
    "work/worker.ts",
    "work/engine-worker.ts",
    "picture/picture-worker.ts",
  ].map((path) => `web/${path}`),
  entryNames: "[name]",
  outdir: folder,
  bundle: true,
  minify: true,
  format: "esm",
  define: { PROGRAM_TARGETS: JSON.stringify((await Program.start({})).targets()) },
});

for (const path of [
  "web/index.html",
  "web/webgpu.html",
  "web/icon.svg",
  "dist/rewriter/cleave.wasm",
  "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm",
]) {
  copyFileSync(join(packageFolder, path), join(folder, basename(path)));
}
