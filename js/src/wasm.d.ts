/** The WebAssembly module in base64. tools/embed.js writes it. */
declare const base64: string;
export default base64;
