// The half of the benchmark that runs in the browser. The data stays on the device throughout.
import { defaultDevice, prepareSplit, split } from "../dist/index.js";
import {
  adapterName,
  copyShader,
  createBuffer,
  inputFor,
  isSplitOf,
} from "../web/webgpu/measure.js";
import { race, readBack, submit } from "../web/webgpu/measure.js";

/** @typedef {import("../web/webgpu/measure.js").Workload & { dtype: any, model: number[] }} Workload */
/** @typedef {import("../web/webgpu/measure.js").Contender} Contender */

// onnxruntime-web has two WebGPU back ends. Each makes its own device on the same adapter.
const PEERS = { ort: "ort.webgpu.bundle.min.mjs", ortJsep: "ort.bundle.min.mjs" };

export const adapter = async () => adapterName(await defaultDevice());

/** Throws unless onnxruntime runs the workload on WebGPU and gets it right.
 * @param {string} file
 * @param {Workload} workload
 * @param {Uint8Array} input
 * @param {import("../dist/index.js").GpuTensor[]} pieces
 * @param {(() => unknown)[]} cleanUps
 * @returns {Promise<Contender>} */
async function peer(file, workload, input, pieces, cleanUps) {
  /** @type {typeof import("onnxruntime-web")} */
  const ort = await import(`../node_modules/onnxruntime-web/dist/${file}`);
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(Uint8Array.from(workload.model), {
    executionProviders: ["webgpu"],
    preferredOutputLocation: "gpu-buffer",
    extra: { session: { disable_cpu_ep_fallback: "1" } },
  });
  cleanUps.push(() => session.release());
  const device = /** @type {GPUDevice} */ (await ort.env.webgpu.device);
  /** @type {(dims: number[], bytes: number, contents?: Uint8Array) => import("onnxruntime-web").Tensor} */
  const tensor = (dims, bytes, contents) => {
    const buffer = createBuffer(device, bytes, contents);
    cleanUps.push(() => buffer.destroy());
    return ort.Tensor.fromGpuBuffer(buffer, { dataType: workload.dtype, dims });
  };
  const feeds = { x: tensor(workload.shape, input.length, input) };
  const outputs = pieces.map(({ shape, byteLength }) => tensor(shape, byteLength));
  const fetches = Object.fromEntries(outputs.map((output, i) => [`y${i}`, output]));
  const run = () => session.run(feeds, fetches);
  await run();
  const results = outputs.map(({ gpuBuffer }) => readBack(device, { buffer: gpuBuffer }));
  if (!isSplitOf(workload, input, await Promise.all(results))) throw new Error("wrong result");
  return { device, run };
}

/** @param {Workload} workload
 * @param {{ rounds: number, withPeers: boolean }} options */
export async function measure(workload, { rounds, withPeers }) {
  const { shape, dtype, axis, sizes } = workload;
  const device = await defaultDevice();
  const input = inputFor(workload);
  const buffer = createBuffer(device, input.length, input);
  const copy = createBuffer(device, input.length);
  const prepared = await prepareSplit({ buffer, shape, dtype }, { axis, sizes });
  const { pieces } = prepared;
  /** @type {(() => unknown)[]} */
  const cleanUps = [() => buffer.destroy(), () => copy.destroy(), prepared.destroy];

  submit(device, prepared.encode);
  const results = await Promise.all(pieces.map((piece) => readBack(device, piece)));
  if (!isSplitOf(workload, input, results)) throw new Error("Cleave's result is wrong");

  /** @param {(encoder: GPUCommandEncoder) => void} encode */
  const submitting = (encode) => ({ device, run: () => submit(device, encode) });
  /** @type {Record<string, Contender>} */
  const contenders = {
    prepared: submitting(prepared.encode),
    oneCall: { device, run: () => split({ buffer, shape, dtype }, { axis, sizes, out: pieces }) },
    copyShader: submitting(copyShader(device, buffer, copy)),
    bufferCopy: submitting((encoder) => encoder.copyBufferToBuffer(buffer, copy)),
  };
  /** @type {Record<string, string>} */
  const failures = {};
  for (const [name, file] of withPeers ? Object.entries(PEERS) : []) {
    try {
      contenders[name] = await peer(file, workload, input, pieces, cleanUps);
    } catch (error) {
      failures[name] = String(error);
    }
  }
  const times = await race(contenders, rounds);
  for (const cleanUp of cleanUps) await cleanUp();
  return { times, failures };
}
