// Reading Blobs as a browser's worker does, with a stand-in for its FileReaderSync.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { beforeEach, test } from "node:test";
import { Readers } from "../dist/rewriter/readers.js";

const BLOCK = 1 << 20;
let fetches;
beforeEach(() => (fetches = []));

globalThis.FileReaderSync = class {
  readAsArrayBuffer(bytes) {
    fetches.push(bytes.length);
    return new Uint8Array(bytes).buffer;
  }
};

async function open(readers, size) {
  const bytes = randomBytes(size);
  const slice = (start, end) => bytes.subarray(start, end);
  const read = await readers.of(Object.assign(new Blob(), { slice }));
  return (start, length) =>
    assert.ok(slice(start, start + length).equals(read(start, start + length)), `at ${start}`);
}

test("reads in order take few fetches, up to an end in the middle of a block", async () => {
  const assertReads = await open(new Readers(), 30 * BLOCK + 5);
  for (let block = 0; block <= 30; ++block) assertReads(block * BLOCK, BLOCK);
  assert.deepEqual(fetches, [...[1, 2, 4, 8, 9].map((blocks) => blocks * BLOCK), 6 * BLOCK + 5, 5]);
});

test("reads may overlap, skip, go back, pass the end and change files", async () => {
  const readers = new Readers();
  const files = [await open(readers, 23), await open(readers, 9), await open(readers, 0)];
  for (const first of files) {
    for (const second of files) {
      for (let start = 0; start < 26; ++start) {
        for (const step of [0, 3, 6]) first(step, 3);
        second(start, 4);
      }
    }
  }
});

test("only the last file's bytes are held", async () => {
  const readers = new Readers();
  const [first, second] = [await open(readers, 7), await open(readers, 8)];
  for (const assertReads of [first, first, second, second, first]) assertReads(0, 5);
  assert.deepEqual(fetches, [5, 5, 5]);
});
