// The half of run-models.js that runs in the page. Bytes travel as base64.

/** @typedef {{ type: any, dims: readonly number[], data: string }} Encoded */

const LIBRARY = "../node_modules/onnxruntime-web/dist/ort.webgpu.bundle.min.mjs";

/** @type {Record<string, any>} */
const ARRAYS = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** @type {(text: string) => Uint8Array} */
const bytesOf = (text) => /** @type {any} */ (Uint8Array).fromBase64(text);

/** @param {{ model: string, feeds: Encoded[][] }} request */
export async function run({ model, feeds }) {
  /** @type {typeof import("onnxruntime-web")} */
  const ort = await import(LIBRARY);
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(bytesOf(model), {
    executionProviders: ["webgpu"],
  });
  const results = [];
  for (const feed of feeds) {
    const inputs = feed.map(({ type, dims, data }, index) => [
      session.inputNames[index],
      new ort.Tensor(type, new ARRAYS[type](bytesOf(data).buffer), dims),
    ]);
    const outputs = await session.run(Object.fromEntries(inputs));
    results.push(
      session.outputNames.map((name) => {
        const { type, dims, data } = /** @type {any} */ (outputs[name]);
        /** @type {any} */
        const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
        return { type, dims, data: bytes.toBase64() };
      }),
    );
  }
  await session.release();
  return results;
}
