// Arguments are judged before a device is needed, so these run in Node, which has no WebGPU.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CleaveError, getKernel, split, splitToSequence } from "../dist/index.js";

const input = { data: new Float32Array(6), shape: [2, 3] };
const two = { numOutputs: 2 };
const kernel = await getKernel("ai.onnx.SplitToSequence", { version: 1 });
const sizes = (shape, ...values) => ({ data: Uint32Array.from(values), shape });

const refusals = [
  ["split.sum-mismatch", "add up to 3, but the axis has extent 2", split(input, { sizes: [1, 2] })],
  ["split.bad-axis", "axis 2", split(input, { axis: 2, ...two })],
  ["split.no-source", "neither", split(input)],
  ["split.negative-extent", "[-1, 3]", split({ ...input, shape: [-1, 3] }, two)],
  ["split.bad-chunk-size", "is 0", splitToSequence(input, { split: 0 })],
  ["split.sum-mismatch", "[1]", kernel({ input, split: sizes([1], 1) })],
  ["split.sizes-rank", "rank 2", kernel({ input, split: sizes([1, 2], 1, 1) })],
  [
    "webgpu.too-many-pieces",
    "1125899906842624",
    splitToSequence({ data: new Int8Array(), shape: [2 ** 50, 0] }),
  ],
  ["webgpu.no-adapter", "navigator.gpu", split(input, two)],
  ["js.data-size", "24 bytes", split({ ...input, shape: [2, 2] }, two)],
  ["js.bad-argument", "'num_outputs'", split(input, { num_outputs: 2 })],
  ["js.bad-argument", "0.5", split(input, { sizes: [0.5, 1.5] })],
  ["js.bad-argument", "NaN", split(input, { axis: NaN, ...two })],
  ["js.bad-argument", "9007199254740993", splitToSequence(input, { split: 2n ** 53n + 1n })],
  ["js.bad-argument", "dtype is string", split({ ...input, dtype: "string" }, two)],
  ["js.bad-argument", "Float32Array", split({ ...input, dtype: "uint8" }, two)],
  ["js.bad-argument", "int32 data", split({ ...input, dtype: "int32" }, two)],
  ["js.bad-argument", "'offset'", split({ ...input, offset: 8 }, two)],
  ["js.bad-argument", "'byteOffset'", split({ buffer: {}, byteOffset: 8, shape: [2] }, two)],
  ["js.bad-argument", "outputs is 2", kernel({ input }, { outputs: 2 })],
  ["js.bad-argument", "type Array", split({ data: [1, 2], shape: [2] }, two)],
  ["js.bad-argument", "no tensor", split(input.data, two)],
  ["js.bad-argument", "'device'", split(input, { location: "device", ...two })],
  ["js.bad-argument", "ai.onnx.Concat", getKernel("ai.onnx.Concat")],
  ["js.bad-argument", "version 2", getKernel("ai.onnx.Split", { version: 2 })],
  ["js.bad-argument", "'num_outputs'", kernel({ input }, { attrs: { num_outputs: 2 } })],
  ["js.bad-argument", "2 values", kernel({ input, split: sizes([], 1, 1) })],
  ["js.output-mismatch", "'y2'", kernel({ input }, { outputs: { y2: {} } })],
  [
    "js.output-mismatch",
    "is float32 [1, 3]",
    kernel({ input }, { outputs: { y0: { shape: [3] } } }),
  ],
  ["js.output-mismatch", "as bool", kernel({ input }, { outputs: { y1: { dtype: "bool" } } })],
].map(([code, mention, call]) => [code, mention, call.catch((error) => error)]);

for (const [code, mention, outcome] of refusals) {
  test(`${code} mentions ${mention}`, async () => {
    const error = await outcome;
    assert.ok(error instanceof CleaveError, String(error));
    assert.equal(error.code, code);
    assert.ok(error.what.includes(mention), error.what);
    assert.ok(error.why && error.how);
  });
}
