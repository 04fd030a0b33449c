// The operators under their ONNX names, called with named inputs, attributes and outputs.
import { CleaveError, badArgument, checkKeys } from "./error.js";
import { type Integer, type Integers, integer, integers } from "./integers.js";
import type { Operator } from "./planner.js";
import { type Call, type RunOptions, resolve, run } from "./run.js";
import { keepdimsOf } from "./split.js";
import type { CpuInput, CpuTensor, DataType, GpuInput, GpuTensor, Input } from "./tensor.js";

const ATTRIBUTES = {
  "ai.onnx.Split": ["axis", "num_outputs"],
  "ai.onnx.SplitToSequence": ["axis", "keepdims"],
};

export type KernelId = keyof typeof ATTRIBUTES;

export interface KernelInputs<In extends Input = Input> {
  input: In;
  /** Scalar (shape `[]`) or 1-D. Without a shape, a number is a scalar and an array is 1-D. */
  split?: { data: Integers; shape: Integers; dtype?: DataType } | Integer | Integers;
}

export interface KernelOptions extends Omit<RunOptions, "out"> {
  attrs?: { axis?: Integer; keepdims?: boolean | Integer; num_outputs?: Integer };
  /** The pieces wanted, named y0, y1, ... Whatever they state is checked. The default is all. */
  outputs?: Record<string, { shape?: Integers; dtype?: DataType }>;
}

export interface Kernel {
  (
    inputs: KernelInputs<CpuInput>,
    options?: KernelOptions & { location?: "cpu" },
  ): Named<CpuTensor>;
  (
    inputs: KernelInputs<GpuInput>,
    options?: KernelOptions & { location?: "gpu" },
  ): Named<GpuTensor>;
  (inputs: KernelInputs, options: KernelOptions & { location: "cpu" }): Named<CpuTensor>;
  (inputs: KernelInputs, options: KernelOptions & { location: "gpu" }): Named<GpuTensor>;
  (inputs: KernelInputs, options?: KernelOptions): Named<CpuTensor | GpuTensor>;
}

type Named<Tensor> = Promise<Record<string, Tensor>>;

function splitOf(split: KernelInputs["split"]): Operator["split"] {
  if (split === undefined) return undefined;
  if (typeof split !== "object") return { rank: 0, values: [integer("split", split)] };
  if (split === null || !("data" in split)) return { rank: 1, values: integers("split", split) };
  const shape = integers("split's shape", split.shape);
  const values = integers("split's data", split.data);
  if (shape.reduce((product, extent) => product * extent, 1) !== values.length) {
    const what = `split has ${values.length} values and the shape [${shape.join(", ")}]`;
    throw badArgument(what, "a tensor whose data fills its shape");
  }
  return { rank: shape.length, values };
}

function operatorOf(id: KernelId, inputs: KernelInputs, options: KernelOptions): Operator {
  checkKeys("inputs", inputs, ["input", "split"]);
  checkKeys("options", options, ["attrs", "outputs", "device", "location", "limits"]);
  const { attrs = {} } = options;
  checkKeys("attrs", attrs, ATTRIBUTES[id]);
  return {
    toSequence: id === "ai.onnx.SplitToSequence",
    axis: integer("axis", attrs.axis ?? 0),
    keepdims: keepdimsOf(attrs.keepdims),
    numOutputs:
      attrs.num_outputs === undefined ? undefined : integer("num_outputs", attrs.num_outputs),
    split: splitOf(inputs.split),
  };
}

function mismatch(what: string): CleaveError {
  return new CleaveError(
    "js.output-mismatch",
    what,
    "the input and the split decide the outputs",
    "correct 'outputs', or leave it out",
  );
}

/** The pieces that `outputs` names, once its claims about them are checked. */
function selection({ shapes, source }: Call, outputs: KernelOptions["outputs"] & object): number[] {
  if (typeof outputs !== "object" || Array.isArray(outputs)) {
    throw badArgument(`outputs is ${JSON.stringify(outputs)}`, "an object such as { y0: {} }");
  }
  return Object.entries(outputs).map(([name, claim]) => {
    const piece = /^y(0|[1-9]\d*)$/.test(name) ? Number(name.slice(1)) : Infinity;
    if (piece >= shapes.length) {
      throw mismatch(`there is no output '${name}' among ${shapes.length}, named from y0`);
    }
    checkKeys(name, claim, ["shape", "dtype"]);
    const { shape = shapes[piece], dtype = source.dtype } = claim;
    const claimed = `${dtype} [${integers(`${name}'s shape`, shape).join(", ")}]`;
    const derived = `${source.dtype} [${shapes[piece].join(", ")}]`;
    if (claimed !== derived) throw mismatch(`${name} is given as ${claimed}, but is ${derived}`);
    return piece;
  });
}

/** Looks up an operator by its ONNX name. `version` is that of the call shape, not an opset. */
export function getKernel(id: KernelId, { version = 1 }: { version?: 1 } = {}): Promise<Kernel> {
  if (!Object.hasOwn(ATTRIBUTES, id) || version !== 1) {
    const known = `version 1 of ${Object.keys(ATTRIBUTES).join(" or ")}`;
    return Promise.reject(
      badArgument(`the kernel is version ${JSON.stringify(version)} of ${id}`, known),
    );
  }
  const kernel = async (inputs: KernelInputs, options: KernelOptions = {}) => {
    const operator = operatorOf(id, inputs, options);
    const call = await resolve(inputs.input, operator);
    const wanted = options.outputs && selection(call, options.outputs);
    const pieces = await run({ ...call, wanted }, options);
    return Object.fromEntries(pieces.map((piece, i) => [`y${wanted?.[i] ?? i}`, piece]));
  };
  return Promise.resolve(kernel as Kernel);
}
