// Calls the rules and the planner, which are C++. include/cleave/webgpu_program.h explains these
// types, and wasm/exports.cpp is the other end of the encoding.
import { CleaveError } from "./error.js";
import base64 from "./wasm.js";

export interface Operator {
  toSequence: boolean;
  axis: number;
  keepdims: boolean;
  numOutputs?: number;
  split?: { rank: number; values: number[] };
}

export const LIMIT_NAMES = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "minStorageBufferOffsetAlignment",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupsPerDimension",
] as const;

export type Limits = Record<(typeof LIMIT_NAMES)[number], number>;

export const ANYWHERE = -1;
export const NOWHERE = -2;

export interface BufferInfo {
  size: number;
  usage: number;
}

export interface Place {
  buffer: number;
  offset: number;
}

export interface Placement {
  input?: BufferInfo;
  inputOffset: number;
  outputs: BufferInfo[];
  pieces: Place[];
  bindable: boolean;
}

export interface Range extends Place {
  size: number;
}

export type Shader = [
  routine: number,
  lanes: number,
  destinations: number,
  grain: number,
  cuts: number,
];

export interface Program {
  /** A view of the module's memory, valid until the planner's next call. */
  tiles: Uint32Array<ArrayBuffer>;
  buffers: BufferInfo[];
  pieces: Range[];
  copies: { sourceOffset: number; destination: Range }[];
  dispatches: { shader: Shader; workgroups: number; bindings: Range[] }[];
}

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  cleave_request(length: number): number;
  cleave_shapes(): number;
  cleave_plan(): number;
  cleave_wgsl(...shader: Shader): void;
  cleave_text(): number;
}

class Reader {
  #position = 0;

  constructor(private readonly numbers: Float64Array) {}

  next(): number {
    return this.numbers[this.#position++];
  }

  range(): Range {
    return { buffer: this.next(), offset: this.next(), size: this.next() };
  }

  list<Item>(read: () => Item): Item[] {
    const items = new Array<Item>(this.next());
    for (let index = 0; index < items.length; index++) items[index] = read();
    return items;
  }
}

function decode(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

function pushList(request: number[], values: number[]): void {
  request.push(values.length);
  for (const value of values) request.push(value);
}

function cutRequest(shape: number[], operator: Operator): number[] {
  const { toSequence, axis, keepdims, numOutputs, split } = operator;
  const request: number[] = [];
  pushList(request, shape);
  request.push(Number(toSequence), axis, Number(keepdims));
  pushList(request, numOutputs === undefined ? [] : [numOutputs]);
  pushList(request, split ? [split.rank] : []);
  pushList(request, split?.values ?? []);
  return request;
}

export class Planner {
  static #loading: Promise<Planner> | undefined;

  private constructor(private readonly wasm: Exports) {
    wasm._initialize();
  }

  static load(): Promise<Planner> {
    return (Planner.#loading ??= WebAssembly.instantiate(decode(base64)).then(
      ({ instance }) => new Planner(instance.exports as unknown as Exports),
    ));
  }

  shapes(shape: number[], operator: Operator): number[][] {
    const reply = this.#ask("cleave_shapes", cutRequest(shape, operator));
    const extent = () => reply.next();
    return reply.list(() => reply.list(extent));
  }

  plan(
    shape: number[],
    operator: Operator,
    elementBytes: number,
    limits: Limits,
    { input, inputOffset, outputs, pieces, bindable }: Placement,
  ): Program {
    const request = cutRequest(shape, operator);
    request.push(elementBytes, ...LIMIT_NAMES.map((name) => limits[name]));
    request.push(...(input ? [1, input.size, input.usage] : [0]), inputOffset, outputs.length);
    for (const { size, usage } of outputs) request.push(size, usage);
    request.push(pieces.length);
    for (const { buffer, offset } of pieces) request.push(buffer, offset);
    request.push(Number(bindable));

    const reply = this.#ask("cleave_plan", request);
    return {
      tiles: new Uint32Array(this.wasm.memory.buffer, reply.next(), reply.next()),
      buffers: reply.list(() => ({ size: reply.next(), usage: reply.next() })),
      pieces: reply.list(() => reply.range()),
      copies: reply.list(() => ({ sourceOffset: reply.next(), destination: reply.range() })),
      dispatches: reply.list(() => ({
        shader: [reply.next(), reply.next(), reply.next(), reply.next(), reply.next()],
        workgroups: reply.next(),
        bindings: reply.list(() => reply.range()),
      })),
    };
  }

  wgsl(shader: Shader): string {
    this.wasm.cleave_wgsl(...shader);
    return this.#text();
  }

  #ask(question: "cleave_shapes" | "cleave_plan", request: number[]): Reader {
    // Any call can grow the memory, which detaches older views of it.
    const address = this.wasm.cleave_request(request.length);
    new Float64Array(this.wasm.memory.buffer, address).set(request);
    const reply = this.wasm[question]();
    if (reply !== 0) return new Reader(new Float64Array(this.wasm.memory.buffer, reply));
    const [code, what, why, how] = this.#text().split("\n");
    throw new CleaveError(code, what, why, how);
  }

  #text(): string {
    const bytes = new Uint8Array(this.wasm.memory.buffer, this.wasm.cleave_text());
    return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
  }
}
