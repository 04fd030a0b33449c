// What the example and the benchmark share: data, an independent check, and timing.

/** @typedef {{ shape: number[], axis: number, sizes: number[], elementBytes: number }} Workload */

/** @param {number[]} extents */
const product = (extents) => extents.reduce((a, b) => a * b, 1);

/** Bytes with no short period. No float made of them is a NaN, which a float shader may alter.
 * @param {Workload} workload */
export function inputFor({ shape, elementBytes }) {
  const length = product(shape) * elementBytes;
  const words = new Uint32Array(Math.ceil(length / 4));
  for (let i = 0; i < words.length; i++) words[i] = Math.imul(i + 1, 0x9e3779b1) & 0xbfffbfff;
  return new Uint8Array(words.buffer, 0, length);
}

/** Whether the pieces, read in turn a run at a time, spell out the input.
 * @param {Workload} workload
 * @param {Uint8Array} input
 * @param {Uint8Array[]} pieces */
export function isSplitOf({ shape, axis, sizes, elementBytes }, input, pieces) {
  const rows = product(shape.slice(0, axis));
  const runs = sizes.map((size) => size * product(shape.slice(axis + 1)) * elementBytes);
  let at = 0;
  for (let row = 0; row < rows; row++) {
    for (let piece = 0; piece < runs.length; piece++) {
      const [bytes, run] = [pieces[piece], runs[piece]];
      for (let i = 0; i < run; i++) if (bytes[row * run + i] !== input[at++]) return false;
    }
  }
  return at === input.length;
}

/** @param {GPUDevice} device
 * @param {number} bytes
 * @param {Uint8Array} [contents] */
export function createBuffer(device, bytes, contents) {
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  const size = Math.ceil(bytes / 16) * 16;
  const buffer = device.createBuffer({ size, usage, mappedAtCreation: Boolean(contents) });
  if (contents) new Uint8Array(buffer.getMappedRange()).set(contents);
  buffer.unmap();
  return buffer;
}

/** @param {GPUDevice} device
 * @param {(encoder: GPUCommandEncoder) => void} encode */
export function submit(device, encode) {
  const encoder = device.createCommandEncoder();
  encode(encoder);
  device.queue.submit([encoder.finish()]);
}

/** @param {GPUDevice} device
 * @param {{ buffer: GPUBuffer, offset?: number, byteLength?: number }} range */
export async function readBack(device, { buffer, offset = 0, byteLength = buffer.size }) {
  const size = Math.ceil(byteLength / 4) * 4;
  const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
  const staging = device.createBuffer({ size, usage });
  submit(device, (encoder) => encoder.copyBufferToBuffer(buffer, offset, staging, 0, size));
  await staging.mapAsync(GPUMapMode.READ);
  const bytes = new Uint8Array(staging.getMappedRange().slice(0, byteLength));
  staging.destroy();
  return bytes;
}

const COPY_SHADER = `
@group(0) @binding(0) var<storage, read> input: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> output: array<vec4u>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < arrayLength(&input)) { output[id.x] = input[id.x]; }
}`;

/** Returns a function that records a plain copy by a shader: the yardstick for a split.
 * @param {GPUDevice} device
 * @param {GPUBuffer} input
 * @param {GPUBuffer} output */
export function copyShader(device, input, output) {
  const module = device.createShaderModule({ code: COPY_SHADER });
  const pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
  const bindGroup = device.createBindGroup({
    layout: pipeline.getBindGroupLayout(0),
    entries: [input, output].map((buffer, binding) => ({ binding, resource: { buffer } })),
  });
  return (/** @type {GPUCommandEncoder} */ encoder) => {
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, bindGroup);
    pass.dispatchWorkgroups(Math.ceil(input.size / 16 / 256));
    pass.end();
  };
}

/** @typedef {{ device: GPUDevice, run: () => unknown }} Contender */

/** The median milliseconds that each contender takes to finish a run. They take turns.
 * @param {Record<string, Contender>} contenders
 * @param {number} rounds */
export async function race(contenders, rounds) {
  /** @param {Contender} contender
   * @param {number} runs */
  async function time({ device, run }, runs) {
    const start = performance.now();
    for (let i = 0; i < runs; i++) await run();
    await device.queue.onSubmittedWorkDone();
    return (performance.now() - start) / runs;
  }
  const SAMPLE_MILLISECONDS = 25;
  const entries = [];
  for (const [name, contender] of Object.entries(contenders)) {
    await time(contender, 1);
    const runs = Math.ceil(SAMPLE_MILLISECONDS / Math.max(await time(contender, 1), 0.1));
    entries.push({ name, contender, runs, samples: /** @type {number[]} */ ([]) });
  }
  for (let round = 0; round < rounds; round++) {
    for (const { contender, runs, samples } of entries) samples.push(await time(contender, runs));
  }
  return Object.fromEntries(
    entries.map(({ name, samples }) => [name, samples.sort((a, b) => a - b)[rounds >> 1]]),
  );
}

/** @param {GPUDevice} device */
export function adapterName({ adapterInfo }) {
  const { vendor, architecture, description, isFallbackAdapter } = adapterInfo;
  const name = [vendor, architecture, description].filter(Boolean).join(" ");
  return isFallbackAdapter ? `${name} (a software adapter, not a GPU)` : name;
}
