import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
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

  const { page, close } = await openPage(folder);
  context.after(close);
  const imports = { "onnx-cleave": "/node_modules/onnx-cleave/dist/index.js" };
  await page.addScriptTag({ type: "importmap", content: JSON.stringify({ imports }) });
  const result = await page.evaluate(async () => (await import("/consumer.js")).default);
  assert.deepEqual(result, [1, 3, 4]);
});
