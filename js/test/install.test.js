import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { PACKAGE_FOLDER, openPage } from "../tools/browser.js";

test("the packed package installs, type-checks and runs in another folder", async (context) => {
  const folder = mkdtempSync(join(tmpdir(), "cleave-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const run = (program, ...args) => execFileSync(program, args, { cwd: folder, encoding: "utf8" });

  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  const archive = run("npm", "pack", "--silent", "--ignore-scripts", PACKAGE_FOLDER).trim();
  run("npm", "install", "--offline", "--no-audit", `./${archive}`);
  copyFileSync(join(PACKAGE_FOLDER, "test/consumer.ts"), join(folder, "consumer.ts"));
  const tsc = join(PACKAGE_FOLDER, "node_modules/.bin/tsc");
  run(tsc, "--strict", "--module", "nodenext", "consumer.ts");

  copyFileSync(join(PACKAGE_FOLDER, "../examples/recurrent.onnx"), join(folder, "model.onnx"));
  const lowering = "onnx-cleave lower model.onnx -o lowered.onnx --target tvm --dim steps=3";
  run("npx", "--offline", ...lowering.split(" "));
  // onnxruntime-web is optional, and so not installed.
  const program = join(folder, "node_modules/.bin/onnx-cleave");
  const { status, stderr } = spawnSync(program, ["check", "model.onnx", "--verify"], {
    cwd: folder,
  });
  assert.deepEqual([status, /npm install onnxruntime-web/.test(stderr)], [2, true]);

  const { page, close } = await openPage(folder);
  context.after(close);
  const imports = {
    "onnx-cleave": "/node_modules/onnx-cleave/dist/index.js",
    "onnx-cleave/lower": "/node_modules/onnx-cleave/dist/lower.js",
  };
  await page.addScriptTag({ type: "importmap", content: JSON.stringify({ imports }) });
  const result = await page.evaluate(async () => (await import("/consumer.js")).default);
  assert.deepEqual(result, [1, 3, 4, true, statSync(join(folder, "lowered.onnx")).size]);
});
