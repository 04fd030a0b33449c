import { ARRAY_TYPES, DATA_TYPES } from "./data-types.js";
import { CleaveError, badArgument, checkKeys } from "./error.js";
import { type Integers, integer, integers } from "./integers.js";

/** Any typed array, Float16Array included where it exists. */
export type TypedArray = ArrayBufferView & ArrayLike<number | bigint>;

interface TypedArrayClass {
  new (buffer: ArrayBuffer): TypedArray;
  readonly BYTES_PER_ELEMENT: number;
}

export type DataType = keyof typeof DATA_TYPES;

const DEFAULT_TYPES = new Map(Object.entries({ ...ARRAY_TYPES, Uint8ClampedArray: "uint8" }));

/** A dense tensor in a typed array. `dtype` defaults to the array's own type. */
export interface CpuInput<Data extends TypedArray = TypedArray> {
  data: Data;
  shape: Integers;
  dtype?: DataType;
}

/** A dense tensor that starts `offset` bytes into a buffer with the STORAGE usage. */
export interface GpuInput {
  buffer: GPUBuffer;
  offset?: number;
  shape: Integers;
  dtype: DataType;
}

export type Input = CpuInput | GpuInput;

export interface CpuTensor<Data extends TypedArray = TypedArray> {
  data: Data;
  shape: number[];
  dtype: DataType;
}

export interface GpuTensor {
  buffer: GPUBuffer;
  offset: number;
  byteLength: number;
  shape: number[];
  dtype: DataType;
}

export const GPU_TENSOR_KEYS = ["buffer", "offset", "byteLength", "shape", "dtype"];

/** An input that has been checked, with its defaults filled in. */
export interface Source {
  shape: number[];
  dtype: DataType;
  elementBytes: number;
  /** What pieces are read back into. */
  arrayClass: TypedArrayClass;
  /** One of these two holds the elements. */
  bytes?: Uint8Array;
  buffer?: GPUBuffer;
  offset: number;
}

/** The built-in class's name, even for a subclass or an object of another realm. */
function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

export function checkBuffer(name: string, buffer: unknown): GPUBuffer {
  if (typeof (buffer as GPUBuffer | undefined)?.mapAsync === "function") return buffer as GPUBuffer;
  throw badArgument(`${name} is of type ${tagOf(buffer)}`, "a GPUBuffer");
}

function describe(dtype: string | undefined, array?: string): Omit<Source, "shape" | "offset"> {
  if (dtype === undefined || !Object.hasOwn(DATA_TYPES, dtype)) {
    throw badArgument(`dtype is ${dtype}`, `one of ${Object.keys(DATA_TYPES).join(", ")}`);
  }
  const [elementBytes, usualArray] = DATA_TYPES[dtype as DataType];
  const arrayClass = Reflect.get(globalThis, array ?? usualArray) as TypedArrayClass;
  const fits = [undefined, usualArray, "Uint8Array"].includes(array);
  if (!fits && DEFAULT_TYPES.get(array!) !== dtype) {
    throw badArgument(`the ${dtype} data is a ${array}`, `a ${usualArray}`);
  }
  return { dtype: dtype as DataType, elementBytes, arrayClass };
}

export function sourceOf(input: Input): Source {
  if (tagOf(input) !== "Object" || !("data" in input || "buffer" in input)) {
    throw badArgument("the input is no tensor", "{ data, shape } or { buffer, shape, dtype }");
  }
  const shape = integers("shape", input.shape);
  if ("buffer" in input) {
    checkKeys("the input", input, GPU_TENSOR_KEYS);
    const buffer = checkBuffer("the input's buffer", input.buffer);
    const offset = integer("the input's offset", input.offset ?? 0, 0);
    return { ...describe(input.dtype), shape, buffer, offset };
  }
  checkKeys("the input", input, ["data", "shape", "dtype"]);
  const { data } = input;
  const array = tagOf(data);
  if (!DEFAULT_TYPES.has(array)) throw badArgument(`data is of type ${array}`, "a typed array");
  const type = describe(input.dtype ?? DEFAULT_TYPES.get(array), array);
  const size = shape.reduce((product, extent) => product * extent, type.elementBytes);
  // The rules have a better message for a negative extent.
  if (size !== data.byteLength && shape.every((extent) => extent >= 0)) {
    throw new CleaveError(
      "js.data-size",
      `the data has ${data.byteLength} bytes, but ${type.dtype} [${shape.join(", ")}] has ${size}`,
      "the array must hold exactly the tensor's elements",
      "check the shape and the dtype, or pass a subarray",
    );
  }
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return { ...type, shape, bytes, offset: 0 };
}
