// Turns the kernel's two WebAssembly modules into modules of the package.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";

const [planner, dataTypes] = process.argv.slice(2).map((path) => readFileSync(path));
/** @param {string} path */
const inPackage = (path) => new URL(`../${path}`, import.meta.url);

// As text, the planner needs no fetch and no help from a bundler.
mkdirSync(inPackage("dist"), { recursive: true });
writeFileSync(inPackage("dist/wasm.js"), `export default "${planner.toString("base64")}";\n`);

// As source, the names of the element types are a type in TypeScript.
const { instance } = await WebAssembly.instantiate(dataTypes);
const wasm =
  /** @type {{ memory: WebAssembly.Memory, _initialize(): void, cleave_text(): number }} */ (
    instance.exports
  );
wasm._initialize();
const address = wasm.cleave_text();
const bytes = new Uint8Array(wasm.memory.buffer, address);
writeFileSync(inPackage("src/data-types.ts"), bytes.subarray(0, bytes.indexOf(0)));
