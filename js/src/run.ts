// The steps of a call, which every public function shares.
import { Context, defaultDevice } from "./device.js";
import { badArgument, checkKeys } from "./error.js";
import { integer } from "./integers.js";
import { Job } from "./job.js";
import { ANYWHERE, NOWHERE, Planner } from "./planner.js";
import type { Limits, Operator, Place, Range } from "./planner.js";
import { GPU_TENSOR_KEYS, checkBuffer, sourceOf } from "./tensor.js";
import type { CpuTensor, GpuTensor, Input, Source } from "./tensor.js";

export type Location = "cpu" | "gpu";

/** Where a piece goes: a buffer with the STORAGE usage, at an offset that is a multiple of 4. */
export type Output = GPUBuffer | { buffer: GPUBuffer; offset?: number };

export interface RunOptions {
  /** The device that owns any buffers passed. The default is `defaultDevice()`. */
  device?: GPUDevice;
  /** Where the pieces end up. The default is where the input is, or "gpu" if `out` is given. */
  location?: Location;
  /** One place for each piece. By default the pieces share a new buffer. */
  out?: readonly Output[];
  /** Tighter limits than the device's own. */
  limits?: Partial<Limits>;
}

export const RUN_OPTIONS = ["device", "location", "out", "limits"];

/** A split that is planned, bound to its buffers and checked, and can run any number of times. */
export interface PreparedSplit {
  readonly pieces: GpuTensor[];
  /** Records the split. It allocates nothing, and reads nothing back. */
  encode(encoder: GPUCommandEncoder): void;
  /** Frees every buffer that Cleave made, those of the pieces included. */
  destroy(): void;
}

/** A call whose arguments the rules have accepted. */
export interface Call {
  planner: Planner;
  source: Source;
  operator: Operator;
  shapes: number[][];
  /** The pieces to make, if not all. Not for use with `out`. */
  wanted?: number[];
}

export async function resolve(input: Input, operator: Operator): Promise<Call> {
  const source = sourceOf(input);
  const planner = await Planner.load();
  return { planner, source, operator, shapes: planner.shapes(source.shape, operator) };
}

function locationOf({ source }: Call, { location, out }: RunOptions): Location {
  location ??= out || !source.bytes ? "gpu" : "cpu";
  if (location === "gpu" || (location === "cpu" && !out)) return location;
  throw badArgument(`location is '${location}'`, out ? "'gpu' with 'out'" : "'cpu' or 'gpu'");
}

/** Where each piece goes, and the caller's buffers as the planner numbers them. */
function placesOf({ source, shapes, wanted }: Call, out: RunOptions["out"]) {
  const numbers = new Map([[source.buffer, 0]]);
  let places: Place[] = [];
  if (out !== undefined) {
    if (!Array.isArray(out) || out.length !== shapes.length) {
      throw badArgument(`out has length ${out?.length}`, `an array of ${shapes.length} places`);
    }
    places = Array.from(out as Output[], (output) => {
      const place = output instanceof Object && "buffer" in output ? output : { buffer: output };
      checkKeys("an output", place, GPU_TENSOR_KEYS);
      const buffer = checkBuffer("an output", place.buffer);
      if (!numbers.has(buffer)) numbers.set(buffer, numbers.size);
      return { buffer: numbers.get(buffer)!, offset: integer("an offset", place.offset ?? 0, 0) };
    });
  } else if (wanted) {
    places = shapes.map(() => ({ buffer: NOWHERE, offset: 0 }));
    for (const piece of wanted) places[piece].buffer = ANYWHERE;
  }
  return { places, given: [...numbers.keys()] };
}

/** A job, with the range and the shape of each wanted piece. */
interface Bound {
  job: Job;
  ranges: Range[];
  shapes: number[][];
}

/** Plans the call, binds it, uploads its input if need be, and lets `next` make further calls. */
async function bind(
  call: Call,
  options: RunOptions,
  next?: (device: GPUDevice, job: Job, ranges: Range[]) => void,
): Promise<Bound> {
  const { planner, source, operator, wanted } = call;
  const { places, given } = placesOf(call, options.out);
  const staysOnGpu = locationOf(call, options) === "gpu";
  const context = Context.of(options.device ?? (await defaultDevice()));
  const limits = context.limits(options.limits);
  const program = planner.plan(source.shape, operator, source.elementBytes, limits, {
    input: source.buffer,
    inputOffset: source.offset,
    outputs: given.slice(1) as GPUBuffer[],
    pieces: places,
    bindable: staysOnGpu,
  });
  const select = <Item>(items: Item[]) => wanted?.map((piece) => items[piece]) ?? items;
  const job = new Job(context, program);
  const ranges = select(program.pieces);
  try {
    await context.watch(() => {
      job.bind(planner, given, staysOnGpu ? ranges : []);
      if (source.bytes) job.upload(source.bytes);
      next?.(context.device, job, ranges);
    });
  } catch (error) {
    job.destroy();
    throw error;
  }
  return { job, ranges, shapes: select(call.shapes) };
}

function gpuTensors({ job, ranges, shapes }: Bound, { dtype }: Source): GpuTensor[] {
  return ranges.map(({ buffer, offset, size }, piece) => ({
    buffer: job.buffers[buffer],
    offset,
    byteLength: size,
    shape: shapes[piece],
    dtype,
  }));
}

async function cpuTensors({ job, ranges, shapes }: Bound, source: Source): Promise<CpuTensor[]> {
  const { arrayClass, dtype } = source;
  const contents = await job.read(ranges);
  return contents.map((bytes, i) => ({ data: new arrayClass(bytes), shape: shapes[i], dtype }));
}

export async function prepare(call: Call, options: RunOptions): Promise<PreparedSplit> {
  const bound = await bind(call, { ...options, location: "gpu" });
  return {
    pieces: gpuTensors(bound, call.source),
    encode: (encoder) => bound.job.encode(encoder),
    destroy: () => bound.job.destroy(),
  };
}

export async function run(call: Call, options: RunOptions): Promise<CpuTensor[] | GpuTensor[]> {
  const readsBack = locationOf(call, options) === "cpu";
  const bound = await bind(call, options, (device, job, ranges) => {
    const encoder = device.createCommandEncoder();
    job.encode(encoder);
    if (readsBack) job.encodeReadBack(encoder, ranges);
    device.queue.submit([encoder.finish()]);
  });
  try {
    const pieces = readsBack
      ? await cpuTensors(bound, call.source)
      : gpuTensors(bound, call.source);
    bound.job.recycle();
    return pieces;
  } catch (error) {
    bound.job.destroy();
    throw error;
  }
}
