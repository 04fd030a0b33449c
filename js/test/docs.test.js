import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { testPage } from "./page.js";

const page = await testPage();
const manual = readFileSync(new URL("../../docs/javascript.md", import.meta.url), "utf8");
const examples = [...manual.matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => code);

// What the examples take for granted.
const SETTING = `
  const { split, splitToSequence, prepareSplit, getKernel } = t;
  const device = await t.newDevice();
  const buffer = device.createBuffer({ size: 512 * 2304 * 2, usage: GPUBufferUsage.STORAGE });
  const encoder = device.createCommandEncoder();
  const input = { buffer, shape: [1, 512, 2304], dtype: "float16" };
  const [data, shape] = [new Float32Array(8400), [1, 8400]];`;

test("the manual's examples run", async () => {
  assert.ok(examples.length >= 4);
  for (const code of examples) {
    await page.evaluate(`(async () => { ${SETTING} { ${code.replace(/^import .*/, "")} } })()`);
  }
});
