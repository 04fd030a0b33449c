// Packages that `cleave kernel` writes pass their own test.json, run from their files alone.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { testPage } from "./page.js";

const page = await testPage();

/** Naga passes a shift by 32 or more on to SPIR-V, which leaves the result to the GPU. This turns
 * a package into what a GPU that limits the count, and does not wrap it, would run. */
function withLimitedShifts(files) {
  const limited = (code) =>
    code.replace(/(<<|>>) \(/g, "$1 limited(") +
    "fn limited(count: u32) -> u32 { return min(count, 31u); }";
  return Object.fromEntries(
    Object.entries(files).map(([name, text]) => [
      name,
      name.endsWith(".wgsl") ? limited(text) : text,
    ]),
  );
}

for (const options of [
  "--shape 1,64,2304 --dtype float16 --axis 2 --sizes 768,768,768",
  "--shape 1,8400,8 --dtype float32 --axis -2 --chunk 5000",
  "--shape 37,41,9 --dtype uint8 --axis 2 --num-outputs 9 --separate-outputs",
  "--shape 101,9 --dtype float16 --axis 1 --sizes 1,3,5",
  "--shape 5,3072 --dtype bool --axis 1 --sizes 1023,0,1025,1024",
  "--shape 30011,3 --dtype uint8 --axis 1 --num-outputs 3 --separate-outputs",
  "--shape 0,3 --dtype int64 --chunk 1",
]) {
  test(options, async (context) => {
    const folder = mkdtempSync(join(tmpdir(), "cleave-"));
    context.after(() => rmSync(folder, { recursive: true }));
    execFileSync("cleave", ["kernel", ...options.split(" "), "-o", folder]);
    const files = Object.fromEntries(
      readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]),
    );
    const run = async (files) => (await import("/test/run-package.js")).runPackage(files);
    const { outputs } = JSON.parse(files["test.json"]);
    assert.deepEqual(await page.evaluate(run, files), outputs);
    assert.deepEqual(await page.evaluate(run, withLimitedShifts(files)), outputs, "a shift wraps");
  });
}
