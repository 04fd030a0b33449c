const MAX_BYTES = 256 * 2 ** 20;
const MAX_COUNT = 16;
const IDLE_MILLISECONDS = 1000;

/** The working buffers of recent calls. Using one again costs far less than making a new one. */
export class Spares {
  #buffers: GPUBuffer[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** A buffer of that usage, with any contents, and not much larger than `size`. */
  take(size: number, usage: number): GPUBuffer | undefined {
    const index = this.#buffers.findIndex(
      (buffer) => buffer.usage === usage && buffer.size >= size && buffer.size <= 4 * size,
    );
    return index < 0 ? undefined : this.#buffers.splice(index, 1)[0];
  }

  /** Keeps the buffers, within bounds, until the calls stop. */
  give(buffers: GPUBuffer[]): void {
    this.#trim([...buffers, ...this.#buffers], MAX_COUNT);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#trim(this.#buffers, 0), IDLE_MILLISECONDS);
  }

  #trim(newestFirst: GPUBuffer[], count: number): void {
    this.#buffers = [];
    let bytes = 0;
    for (const buffer of newestFirst) {
      if (this.#buffers.length < count && bytes + buffer.size <= MAX_BYTES) {
        this.#buffers.push(buffer);
        bytes += buffer.size;
      } else {
        buffer.destroy();
      }
    }
  }
}
