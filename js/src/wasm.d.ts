/** The WebAssembly module in base64. wasm/Makefile writes it. */
declare const base64: string;
export default base64;
