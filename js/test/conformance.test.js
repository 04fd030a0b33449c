// The cases of tests/kernel_cases.py, whose expected pieces come from NumPy, and the extremes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { PACKAGE_FOLDER } from "../tools/browser.js";
import { testPage } from "./page.js";

const cases = JSON.parse(
  execFileSync("python3", ["-m", "webgpu.export_cases"], {
    cwd: `${PACKAGE_FOLDER}/../tests`,
    maxBuffer: Infinity,
  }),
);
const page = await testPage();
await page.evaluate(async () => void (globalThis.device = await t.newDevice()));

async function onTypedArrays({ input, shape, dtype, axis, sizes }) {
  const data = Uint8Array.fromBase64(input);
  const pieces = await t.split({ data, shape, dtype }, { axis, sizes, device });
  return Promise.all(pieces.map(async (p) => ({ shape: p.shape, sha256: await t.sha256(p.data) })));
}

async function onBuffersWithTightLimits({ input, shape, dtype, axis, sizes }) {
  const data = Uint8Array.fromBase64(input);
  const offset = 3;
  const shifted = new Uint8Array(offset + data.length);
  shifted.set(data, offset);
  const buffer = t.createBuffer(device, shifted.length, shifted);
  const extent = shape.at(axis) || 1;
  const out = sizes.map((size) => t.createBuffer(device, (data.length / extent) * size));
  const limits = {
    maxStorageBufferBindingSize: 8192,
    maxStorageBuffersPerShaderStage: 4,
    maxComputeWorkgroupsPerDimension: 2,
  };
  const options = { axis, split: sizes, out, limits, device };
  const pieces = await t.splitToSequence({ buffer, offset, shape, dtype }, options);
  return Promise.all(
    pieces.map(async (p) => ({
      shape: p.shape,
      sha256: await t.sha256(await t.readBack(device, p)),
    })),
  );
}

for (const run of [onTypedArrays, onBuffersWithTightLimits]) {
  test(`the conformance cases pass ${run.name}`, async () => {
    assert.ok(cases.length > 50);
    for (const { name, expected, ...split } of cases) {
      assert.deepEqual(await page.evaluate(run, split), expected, name);
    }
  });
}

async function isRight({ rows, size, count, sizes = Array(count).fill(size) }) {
  const shape = [rows, sizes.reduce((a, b) => a + b)];
  const workload = { shape, axis: 1, sizes, elementBytes: 1 };
  const data = t.inputFor(workload);
  const pieces = await t.split({ data, shape }, { axis: 1, sizes, device });
  return t.isSplitOf(
    workload,
    data,
    pieces.map(({ data }) => data),
  );
}

const extremes = {
  "100,000 tiny pieces": { rows: 3, size: 1, count: 100000 },
  "70,000 pieces of longer runs": { rows: 2, size: 264, count: 70000 },
  "short rows, which are dealt": { rows: 20001, sizes: [1, 3, 2, 1] },
  "a tensor larger than a binding": { rows: 2, sizes: [1, 70000015, 48] },
  "every short run": { rows: 71, sizes: Array.from({ length: 42 }, (_, size) => size) },
};
for (const [name, split] of Object.entries(extremes)) {
  test(`the default limits allow ${name}`, async () => {
    assert.equal(await page.evaluate(isRight, split), true);
  });
}
