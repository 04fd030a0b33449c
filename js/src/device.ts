import { CleaveError, badArgument, checkKeys } from "./error.js";
import { integer } from "./integers.js";
import { LIMIT_NAMES, type Limits, type Planner, type Shader } from "./planner.js";
import { Spares } from "./spares.js";

const ERROR_CODES = {
  validation: "webgpu.validation",
  internal: "webgpu.internal",
  // Last, so that it is reported before the validation errors that follow from it.
  "out-of-memory": "webgpu.out-of-memory",
} as const;
const FILTERS = Object.keys(ERROR_CODES) as GPUErrorFilter[];

export function deviceLost(message: string): CleaveError {
  return new CleaveError(
    "webgpu.device-lost",
    `the device is lost: ${message}`,
    "a lost device runs nothing, and its buffers are gone",
    "request a new device, and upload the data again",
  );
}

/** What is kept for each device: its pipelines, spare buffers, and whether it is lost. */
export class Context {
  static readonly #all = new WeakMap<GPUDevice, Context>();
  readonly #pipelines = new Map<string, [GPUComputePipeline, GPUBindGroupLayout]>();
  readonly spares = new Spares();
  #loss: GPUDeviceLostInfo | undefined;

  private constructor(readonly device: GPUDevice) {
    void device.lost.then((loss) => (this.#loss = loss));
  }

  static of(device: GPUDevice): Context {
    if (typeof device.createBuffer !== "function") {
      throw badArgument("device is some other value", "a GPUDevice");
    }
    let context = Context.#all.get(device);
    if (!context) Context.#all.set(device, (context = new Context(device)));
    return context;
  }

  /** The device's limits, but no looser than those wished for. */
  limits(wishes: Partial<Limits> = {}): Limits {
    checkKeys("limits", wishes, LIMIT_NAMES);
    const limits = {} as Limits;
    for (const name of LIMIT_NAMES) {
      const own = this.device.limits[name];
      const tighter = name.startsWith("min") ? Math.max : Math.min;
      limits[name] = tighter(own, integer(name, wishes[name] ?? own, 0));
    }
    return limits;
  }

  pipeline(planner: Planner, shader: Shader): [GPUComputePipeline, GPUBindGroupLayout] {
    const label = `cleave ${shader.join(" ")}`;
    let entry = this.#pipelines.get(label);
    if (!entry) {
      const module = this.device.createShaderModule({ label, code: planner.wgsl(shader) });
      const compute = { module };
      const pipeline = this.device.createComputePipeline({ label, layout: "auto", compute });
      this.#pipelines.set(label, (entry = [pipeline, pipeline.getBindGroupLayout(0)]));
    }
    return entry;
  }

  /** Makes the calls at once, and rejects if WebGPU reports that any of them failed. */
  async watch(calls: () => void): Promise<void> {
    const filters = [...FILTERS].reverse();
    let reports: Promise<GPUError | null>[];
    for (const filter of FILTERS) this.device.pushErrorScope(filter);
    try {
      calls();
    } finally {
      reports = filters.map(() => this.device.popErrorScope());
    }
    const errors = await Promise.all(reports).catch((error) => {
      throw deviceLost(String(error));
    });
    if (this.#loss) throw deviceLost(this.#loss.message);
    const failed = errors.findIndex((error) => error !== null);
    if (failed < 0) return;
    // A pipeline that failed to compile must not be used again.
    this.#pipelines.clear();
    throw new CleaveError(
      ERROR_CODES[filters[failed]],
      `WebGPU reports: ${errors[failed]?.message.trim()}`,
      "the split did not run",
      "check that the buffers are alive, unmapped and of this device, and that memory is free",
    );
  }
}

function noAdapter(what: string): CleaveError {
  return new CleaveError(
    "webgpu.no-adapter",
    what,
    "the split runs on a WebGPU device",
    "use a browser with WebGPU enabled, on https or localhost, or pass a device",
  );
}

async function requestDevice(): Promise<GPUDevice> {
  const gpu = (globalThis.navigator as Partial<Navigator> | undefined)?.gpu;
  if (!gpu) throw noAdapter("navigator.gpu does not exist");
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw noAdapter("WebGPU offers no adapter");
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  return adapter
    .requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } })
    .catch((error) => Promise.reject(noAdapter(`the adapter gave no device: ${error}`)));
}

let shared: Promise<GPUDevice> | undefined;

/** The device of calls that name none. Once WebGPU reports it lost, another is requested. */
export function defaultDevice(): Promise<GPUDevice> {
  if (!shared) {
    const forget = () => (shared = undefined);
    shared = requestDevice();
    shared.then((device) => device.lost).then(forget, forget);
  }
  return shared;
}
