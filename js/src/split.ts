import { checkKeys } from "./error.js";
import { type Integer, type Integers, integer, integers } from "./integers.js";
import type { Operator } from "./planner.js";
import { type PreparedSplit, RUN_OPTIONS, type RunOptions, prepare, resolve, run } from "./run.js";
import type { CpuInput, CpuTensor, GpuInput, GpuTensor, Input, TypedArray } from "./tensor.js";

/** The arguments of ONNX Split: give `sizes` or `numOutputs`. */
export interface SplitOptions extends RunOptions {
  axis?: Integer;
  sizes?: Integers;
  /** Equal pieces, of which only the last may be short. */
  numOutputs?: Integer;
}

/** The arguments of ONNX SplitToSequence. */
export interface SplitToSequenceOptions extends RunOptions {
  axis?: Integer;
  /** A list of sizes, or the size of each piece (never their number). The default is 1. */
  split?: Integer | Integers;
  /** Whether pieces keep the axis. Only read when there is no `split`. */
  keepdims?: boolean | Integer;
}

type OnCpu = { location?: "cpu"; out?: undefined };
type OnGpu = { location: "gpu" } | { out: object };

/** A split, typed by where its pieces end up. */
export interface SplitFunction<Options> {
  <Data extends TypedArray>(
    input: CpuInput<Data>,
    options?: Options & OnCpu,
  ): Promise<CpuTensor<Data>[]>;
  (input: GpuInput, options?: Options & { location?: "gpu" }): Promise<GpuTensor[]>;
  (input: Input, options: Options & OnGpu): Promise<GpuTensor[]>;
  (input: Input, options: Options & { location: "cpu" }): Promise<CpuTensor[]>;
  (input: Input, options?: Options): Promise<CpuTensor[] | GpuTensor[]>;
}

export function keepdimsOf(value: unknown): boolean {
  return typeof value === "boolean" ? value : integer("keepdims", value ?? 1) !== 0;
}

function splitOperator(options: SplitOptions): Operator {
  checkKeys("options", options, ["axis", "sizes", "numOutputs", ...RUN_OPTIONS]);
  const { axis = 0, sizes, numOutputs } = options;
  return {
    toSequence: false,
    axis: integer("axis", axis),
    keepdims: true,
    numOutputs: numOutputs === undefined ? undefined : integer("numOutputs", numOutputs),
    split: sizes === undefined ? undefined : { rank: 1, values: integers("sizes", sizes) },
  };
}

function sequenceOperator(options: SplitToSequenceOptions): Operator {
  checkKeys("options", options, ["axis", "split", "keepdims", ...RUN_OPTIONS]);
  const { axis = 0, split, keepdims } = options;
  const operator = {
    toSequence: true,
    axis: integer("axis", axis),
    keepdims: keepdimsOf(keepdims),
  };
  if (split === undefined) return operator;
  return typeof split === "object"
    ? { ...operator, split: { rank: 1, values: integers("split", split) } }
    : { ...operator, split: { rank: 0, values: [integer("split", split)] } };
}

/** ONNX Split. Pieces left on the GPU are ready for any work that is submitted afterwards. */
export const split = (async (input: Input, options: SplitOptions = {}) =>
  run(await resolve(input, splitOperator(options)), options)) as SplitFunction<SplitOptions>;

/** ONNX SplitToSequence. The result may have any length, zero included. */
export const splitToSequence = (async (input: Input, options: SplitToSequenceOptions = {}) =>
  run(
    await resolve(input, sequenceOperator(options)),
    options,
  )) as SplitFunction<SplitToSequenceOptions>;

/** Prepares a Split to be recorded in the caller's own command encoders. */
export async function prepareSplit(
  input: Input,
  options: Omit<SplitOptions, "location">,
): Promise<PreparedSplit> {
  return prepare(await resolve(input, splitOperator(options)), options);
}

/** Prepares a SplitToSequence to be recorded in the caller's own command encoders. */
export async function prepareSplitToSequence(
  input: Input,
  options: Omit<SplitToSequenceOptions, "location"> = {},
): Promise<PreparedSplit> {
  return prepare(await resolve(input, sequenceOperator(options)), options);
}
