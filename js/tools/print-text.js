// Prints the text of a WebAssembly module that exports `cleave_text`.
import { readFileSync } from "node:fs";

const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]));
const wasm = /** @type {{ memory: WebAssembly.Memory, cleave_text(): number }} */ (
  instance.exports
);
const address = wasm.cleave_text();
const bytes = new Uint8Array(wasm.memory.buffer, address);
process.stdout.write(bytes.subarray(0, bytes.indexOf(0)));
