import assert from "node:assert/strict";
import { test } from "node:test";
import { testPage } from "./page.js";

const page = await testPage();

/** Declares a test whose `run` is evaluated in the browser. */
function check(name, run, expected) {
  test(name, async () => assert.deepEqual(await page.evaluate(run), expected));
}

check(
  "split takes sizes or a number of outputs",
  async () => {
    const input = { data: t.count(6), shape: [2, 3] };
    const bySizes = await t.split(input, { axis: -1, sizes: new BigInt64Array([1n, 0n, 2n]) });
    const byCount = await t.split(input, { axis: 1, numOutputs: 2 });
    return [...bySizes, ...byCount].map(t.show);
  },
  ["2x1: 0 3", "2x0: ", "2x2: 1 2 4 5", "2x2: 0 1 3 4", "2x1: 2 5"],
);

check(
  "a sequence is cut by a chunk size, may drop its axis, and may be empty",
  async () => {
    const calls = [
      t.splitToSequence({ data: t.count(7), shape: [7] }, { split: 5 }),
      t.splitToSequence({ data: t.count(4), shape: [2, 2] }, { axis: 1, keepdims: false }),
      t.splitToSequence({ data: t.count(0), shape: [0, 2] }),
    ];
    return (await Promise.all(calls)).map((pieces) => pieces.map(t.show));
  },
  [["5: 0 1 2 3 4", "2: 5 6"], ["2: 0 2", "2: 1 3"], []],
);

check(
  "pieces keep the input's kind of array, even that of a view at an odd offset",
  async () => {
    const arrays = [t.count(9, Uint8Array).subarray(5), t.count(4, Float16Array)];
    arrays.push(BigInt64Array.of(1n, 2n, 3n, -4n));
    const calls = arrays.map((data) =>
      t.split({ data, shape: [2, 2] }, { axis: 1, numOutputs: 2 }),
    );
    return (await Promise.all(calls)).map(([, y]) => [y.data.constructor.name, y.dtype, t.show(y)]);
  },
  [
    ["Uint8Array", "uint8", "2x1: 6 8"],
    ["Float16Array", "float16", "2x1: 1 3"],
    ["BigInt64Array", "int64", "2x1: 2 -4"],
  ],
);

check(
  "a piece left on the GPU outlives later calls, and can be split again",
  async () => {
    const input = { data: t.count(8), shape: [2, 4] };
    const [, right] = await t.split(input, { axis: 1, sizes: [1, 3], location: "gpu" });
    await t.split({ data: new Float32Array(80), shape: [20, 4] }, { axis: 1, sizes: [1, 3] });
    const again = await t.split(right, { axis: 1, sizes: [2, 1], location: "cpu" });
    return [right.offset % 256, right.byteLength, ...again.map(t.show)];
  },
  [0, 24, "2x2: 1 2 5 6", "2x1: 3 7"],
);

check(
  "a prepared split runs again on new data, in the caller's encoder",
  async () => {
    const device = await t.newDevice();
    const buffer = t.createBuffer(device, 4);
    const input = { buffer, shape: [2, 2], dtype: "uint8" };
    const prepared = await t.prepareSplitToSequence(input, { axis: 1, device });
    const results = [];
    for (const data of [Uint8Array.of(1, 2, 3, 4), Uint8Array.of(5, 6, 7, 8)]) {
      device.queue.writeBuffer(buffer, 0, data);
      await t.split({ data, shape: [2, 2] }, { axis: 1, sizes: [2, 0], device });
      t.submit(device, prepared.encode);
      results.push(...(await t.readBack(device, prepared.pieces[1])));
    }
    prepared.destroy();
    return [...results, ...(await t.readBack(device, { buffer, byteLength: 1 }))];
  },
  [2, 4, 6, 8, 5],
);

check(
  "overlapping calls do not share working buffers",
  async () => {
    const wrong = [];
    const caller = async (id) => {
      for (let call = 0; call < 10; call++) {
        const data = new Int32Array(64).fill(id * 100 + call);
        const [, y] = await t.split({ data, shape: [8, 8] }, { axis: 1, sizes: [id, 8 - id] });
        if (y.data.some((value) => value !== data[0])) wrong.push([id, call]);
      }
    };
    await Promise.all([1, 2, 3, 4, 5].map(caller));
    return wrong;
  },
  [],
);

check(
  "getKernel derives the outputs, and makes only those named",
  async () => {
    const sequence = await t.getKernel("ai.onnx.SplitToSequence", { version: 1 });
    const split = await t.getKernel("ai.onnx.Split");
    const input = { data: t.count(6), shape: [2, 3] };
    const attrs = { axis: 1 };
    const outputs = { y2: { shape: [2], dtype: "float32" }, y0: {} };
    const calls = [
      sequence({ input, split: { data: Uint32Array.of(2), shape: [] } }, { attrs }),
      sequence({ input, split: { data: Uint32Array.of(1, 2), shape: [2] } }, { attrs }),
      sequence({ input }, { attrs: { axis: 1, keepdims: 0 }, outputs }),
      sequence({ input }, { outputs: {} }),
      split({ input }, { attrs: { num_outputs: 2 } }),
    ];
    const named = (pieces) => Object.entries(pieces).map(([name, y]) => `${name} ${t.show(y)}`);
    return (await Promise.all(calls)).map(named);
  },
  [
    ["y0 2x2: 0 1 3 4", "y1 2x1: 2 5"],
    ["y0 2x1: 0 3", "y1 2x2: 1 2 4 5"],
    ["y2 2: 2 5", "y0 2: 0 3"],
    [],
    ["y0 1x3: 0 1 2", "y1 1x3: 3 4 5"],
  ],
);

check(
  "bad buffers are errors",
  async () => {
    const [device, other] = [await t.newDevice(), await t.newDevice()];
    const create = (size, usage = GPUBufferUsage.STORAGE) => device.createBuffer({ size, usage });
    const split = (buffer, options) =>
      t.codeOf(
        t.split({ buffer, shape: [2, 2], dtype: "int32" }, { numOutputs: 2, device, ...options }),
      );
    const [destroyed, shared] = [create(16), create(16)];
    destroyed.destroy();
    return [
      await split(create(12)),
      await split(create(16, GPUBufferUsage.COPY_SRC)),
      await split(destroyed),
      await split(create(16), { device: other }),
      await split(create(16), { out: [shared, { buffer: shared, offset: 4 }] }),
      await split(shared, { out: [shared, create(8)] }),
      await split(create(16), { out: [shared] }),
      await split(create(16), { out: [shared, null] }),
      await split(create(16), { device: {} }),
      await split(create(16), { out: [shared, { buffer: shared, offset: 8 }] }),
    ];
  },
  [
    ...["webgpu.buffer-size", "webgpu.buffer-usage", "webgpu.validation", "webgpu.validation"],
    ...["webgpu.overlap", "webgpu.overlap", "js.bad-argument", "js.bad-argument"],
    ...["js.bad-argument", "accepted"],
  ],
);

check(
  "a lost device is an error, however late the loss and wherever the pieces go",
  async () => {
    const codes = new Set();
    for (const location of ["cpu", "gpu"]) {
      for (const destroyFirst of [true, false]) {
        const device = await t.newDevice();
        const options = { axis: 1, numOutputs: 2, device, location };
        const submit = device.queue.submit.bind(device.queue);
        device.queue.submit = (commands) => (submit(commands), device.destroy());
        if (destroyFirst) device.destroy();
        codes.add(await t.codeOf(t.split({ data: t.count(4), shape: [2, 2] }, options)));
      }
    }
    return [...codes];
  },
  ["webgpu.device-lost"],
);

check(
  "a lost default device is replaced",
  async () => {
    const device = await t.defaultDevice();
    device.destroy();
    await device.lost;
    await new Promise((resume) => setTimeout(resume));
    return (await t.split({ data: t.count(2), shape: [2] }, { numOutputs: 2 })).map(t.show);
  },
  ["1: 0", "1: 1"],
);

check(
  "a failed allocation is an error",
  async () => {
    const device = await t.newDevice();
    // No adapter fails on request, so this one's report is staged. The first scope is that of memory.
    const pop = device.popErrorScope.bind(device);
    const staged = [new GPUOutOfMemoryError("no room")];
    device.popErrorScope = () => pop().then((error) => staged.pop() ?? error);
    const split = () => t.split({ data: t.count(2), shape: [2] }, { numOutputs: 2, device });
    return [await t.codeOf(split()), await t.codeOf(split())];
  },
  ["webgpu.out-of-memory", "accepted"],
);
