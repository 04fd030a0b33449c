// Reads the caller's files without a promise, as the program must.

/** Only workers have it. */
declare const FileReaderSync:
  (new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer }) | undefined;

const MOST_READ_AHEAD = 8 << 20;

/** Gives fewer bytes where the file ends. */
type Reader = (start: number, end: number) => Uint8Array;

/** They share what is read ahead, since a model may have a file for each of its weights. */
export class Readers {
  #held?: { blob: Blob; from: number; bytes: Uint8Array };
  #inOrderFrom = 0;

  async of(data: Uint8Array | Blob): Promise<Reader> {
    if (data instanceof Blob && typeof FileReaderSync !== "undefined") {
      return (start, end) => this.#readAhead(data, start, end);
    }
    const bytes = data instanceof Blob ? new Uint8Array(await data.arrayBuffer()) : data;
    return (start, end) => bytes.subarray(start, end);
  }

  /** Each fetch waits for another process, so it fetches more the longer the reads go on in order. */
  #readAhead(blob: Blob, start: number, end: number): Uint8Array {
    const held = this.#held;
    if (held?.blob !== blob || start < held.from || start > held.from + held.bytes.length) {
      this.#inOrderFrom = start;
    } else if (end <= held.from + held.bytes.length) {
      return held.bytes.subarray(start - held.from, end - held.from);
    }
    const part = blob.slice(start, end + Math.min(start - this.#inOrderFrom, MOST_READ_AHEAD));
    const bytes = new Uint8Array(new FileReaderSync!().readAsArrayBuffer(part));
    this.#held = { blob, from: start, bytes };
    return bytes.subarray(0, end - start);
  }
}
