// Helpers for the functions that tests evaluate in the browser, where `t` is this module.
export * from "../dist/index.js";
export * from "../web/webgpu/measure.js";

export async function sha256(bytes) {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();
}

/** A device with WebGPU's default limits and no features. */
export async function newDevice() {
  return (await navigator.gpu.requestAdapter()).requestDevice();
}

export const count = (length, Class = Float32Array) => Class.from({ length }, (_, i) => i);

/** "2x3: 0 1 2 3 4 5" */
export const show = ({ shape, data }) => `${shape.join("x")}: ${data.join(" ")}`;

export const codeOf = (promise) =>
  promise.then(
    () => "accepted",
    (error) => error.code ?? String(error),
  );
