// `onnx-cleave/lower`, against the files that the native program writes.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { check, lower } from "../dist/lower.js";

const EXAMPLE = new URL("../../examples/recurrent.onnx", import.meta.url).pathname;
const model = readFileSync(EXAMPLE);
const folder = mkdtempSync(join(tmpdir(), "cleave-"));
after(() => rmSync(folder, { recursive: true }));
const read = (name) => new Uint8Array(readFileSync(join(folder, name)));

function native(input, flags) {
  const words = ["lower", input, "-o", "lowered.onnx", "--json", ...flags.split(" ")];
  return JSON.parse(spawnSync("cleave", words, { cwd: folder }).stdout);
}

test("options are the command line's", async () => {
  for (const [options, flags] of [
    [{ target: "static", dim: { steps: 3 } }, "--target static --dim steps=3"],
    [{ target: "tvm", maxUnroll: 2, flattenIo: true }, "--target tvm --max-unroll 2 --flatten-io"],
  ]) {
    const expected = native(EXAMPLE, flags);
    const { model: lowered, report } = await lower(model, options);
    assert.deepEqual(lowered, read("lowered.onnx"));
    assert.deepEqual([report.complete, report.operators], [expected.complete, expected.operators]);
    assert.deepEqual(await check(model, options), report);
  }
});

test("external weights stay, or are copied into the parts of a cut", async () => {
  const script = `if True:
    import numpy, onnx
    model = onnx.parser.parse_model('''<ir_version: 8, opset_import: ["": 17]>
      main (float[n, 40] x, float scale) => (int64[2, m] y) {
        p = MatMul (x, w)  q = Mul (p, scale)  y = NonZero (q) }''')
    model.graph.initializer.append(onnx.numpy_helper.from_array(numpy.eye(40, dtype="f"), "w"))
    onnx.save(model, "in.onnx", save_as_external_data=True, location="w.bin")`;
  execFileSync("python", ["-c", script], { cwd: folder });
  const [input, weights] = [new Blob([read("in.onnx")]), { "w.bin": new Blob([read("w.bin")]) }];
  await assert.rejects(lower(input), { code: "external.missing" });
  assert.deepEqual((await lower(input, { weights })).weights, weights);

  native("in.onnx", "--target qnn --rest rest.onnx --shape x=2,40 --value scale=0.5");
  const pins = { shape: { x: [2, 40] }, value: { scale: Float32Array.of(0.5) } };
  const cut = await lower(input, { weights, target: "qnn", rest: true, ...pins });
  const files = { "lowered.onnx": cut.model, "rest.onnx": cut.rest, ...cut.weights };
  const written = readdirSync(folder).filter((name) => !["in.onnx", "w.bin"].includes(name));
  assert.deepEqual(Object.keys(files).sort(), written.sort());
  for (const [name, blob] of Object.entries(files)) {
    assert.deepEqual(new Uint8Array(await blob.arrayBuffer()), read(name));
  }
});

test("refusals are CleaveErrors", async () => {
  const refuses = (call, code) => assert.rejects(call, { name: "CleaveError", code });
  await refuses(lower(model.subarray(0, 99)), "file.truncated");
  await refuses(check(model, { target: "tvn" }), "option.unknown-target");
  await refuses(lower("model.onnx"), "js.bad-argument");
  await refuses(lower(model, { dims: { steps: 3 } }), "js.bad-argument");
  await refuses(lower(model, { dim: { steps: 1.5 } }), "js.bad-argument");
  await refuses(lower(model, { dim: new Map([["steps", 3]]) }), "js.bad-argument");
  await refuses(lower(model, { weights: { "../w.bin": model } }), "js.bad-argument");
});
