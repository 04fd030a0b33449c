// Turns a program into WebGPU objects and commands.
import { type Context, deviceLost } from "./device.js";
import type { BufferInfo, Planner, Program, Range } from "./planner.js";

// WebGPU's flags, whose global names some hosts and TypeScript's own declarations lack.
const USAGE_MAP_READ = 0x1;
const USAGE_COPY_DST = 0x8;
const MODE_READ = 0x1;

interface Step {
  pipeline: GPUComputePipeline;
  bindGroup: GPUBindGroup;
  workgroups: number;
}

/** A program bound to buffers. Call the methods that use the device inside Context.watch. */
export class Job {
  /** Numbered as in the program. */
  readonly buffers: GPUBuffer[] = [];
  readonly #results: GPUBuffer[] = [];
  #workingBuffers: GPUBuffer[] = [];
  readonly #staging = new Map<number, GPUBuffer>();
  readonly #steps: Step[] = [];

  constructor(
    private readonly context: Context,
    private readonly program: Program,
  ) {}

  /**
   * Finds the buffers not given. Those that hold the pieces `kept` by the caller are always new.
   * Must directly follow the planning, whose tiles it reads.
   */
  bind(planner: Planner, given: (GPUBuffer | undefined)[], kept: Range[]): void {
    const { device } = this.context;
    const { buffers, tiles, dispatches } = this.program;
    const keeps = new Set<number>();
    for (const { buffer } of kept) keeps.add(buffer);
    buffers.forEach((info, index) => {
      this.buffers.push(
        given[index] ?? (keeps.has(index) ? this.#result(info) : this.#working(info)),
      );
    });
    if (tiles.length > 0) device.queue.writeBuffer(this.buffers[buffers.length - 1], 0, tiles);
    for (const { shader, workgroups, bindings } of dispatches) {
      const [pipeline, layout] = this.context.pipeline(planner, shader);
      const entries = bindings.map(({ buffer, offset, size }, binding) => ({
        binding,
        resource: { buffer: this.buffers[buffer], offset, size },
      }));
      const bindGroup = device.createBindGroup({ layout, entries });
      this.#steps.push({ pipeline, bindGroup, workgroups });
    }
  }

  /** Fills the input's buffer. WebGPU only writes whole words, so the last is padded. */
  upload(bytes: Uint8Array): void {
    const { queue } = this.context.device;
    const whole = bytes.length - (bytes.length % 4);
    queue.writeBuffer(this.buffers[0], 0, bytes.subarray(0, whole));
    if (whole === bytes.length) return;
    const last = new Uint8Array(4);
    last.set(bytes.subarray(whole));
    queue.writeBuffer(this.buffers[0], whole, last);
  }

  encode(encoder: GPUCommandEncoder): void {
    for (const { sourceOffset, destination } of this.program.copies) {
      const { buffer, offset, size } = destination;
      encoder.copyBufferToBuffer(this.buffers[0], sourceOffset, this.buffers[buffer], offset, size);
    }
    if (this.#steps.length === 0) return;
    const pass = encoder.beginComputePass();
    for (const { pipeline, bindGroup, workgroups } of this.#steps) {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, bindGroup);
      pass.dispatchWorkgroups(workgroups);
    }
    pass.end();
  }

  /** Copies the buffers that hold `pieces` to where `read` can reach them. */
  encodeReadBack(encoder: GPUCommandEncoder, pieces: Range[]): void {
    for (const { buffer } of pieces) {
      if (this.#staging.has(buffer)) continue;
      const { size } = this.program.buffers[buffer];
      const staging = this.#working({ size, usage: USAGE_MAP_READ | USAGE_COPY_DST });
      encoder.copyBufferToBuffer(this.buffers[buffer], 0, staging, 0, size);
      this.#staging.set(buffer, staging);
    }
  }

  async read(pieces: Range[]): Promise<ArrayBuffer[]> {
    const mapped: ArrayBuffer[] = [];
    try {
      for (const [buffer, staging] of this.#staging) {
        const { size } = this.program.buffers[buffer];
        await staging.mapAsync(MODE_READ, 0, size);
        mapped[buffer] = staging.getMappedRange(0, size);
      }
    } catch (error) {
      throw deviceLost(String(error));
    }
    const contents = pieces.map(({ buffer, offset, size }) =>
      mapped[buffer].slice(offset, offset + size),
    );
    for (const staging of this.#staging.values()) staging.unmap();
    return contents;
  }

  /** Ends a job that succeeded. Later calls queue behind its work, so they may use its buffers. */
  recycle(): void {
    this.context.spares.give(this.#workingBuffers);
    this.#workingBuffers = [];
  }

  /** Frees every buffer that the caller did not give. Submitted work still finishes. */
  destroy(): void {
    for (const buffer of [...this.#results, ...this.#workingBuffers]) buffer.destroy();
  }

  #result({ size, usage }: BufferInfo): GPUBuffer {
    const buffer = this.context.device.createBuffer({ label: "cleave pieces", size, usage });
    this.#results.push(buffer);
    return buffer;
  }

  #working({ size, usage }: BufferInfo): GPUBuffer {
    const { device, spares } = this.context;
    const buffer =
      spares.take(size, usage) ?? device.createBuffer({ label: "cleave", size, usage });
    this.#workingBuffers.push(buffer);
    return buffer;
  }
}
