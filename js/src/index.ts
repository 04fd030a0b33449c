export { defaultDevice } from "./device.js";
export { CleaveError } from "./error.js";
export { getKernel } from "./kernel.js";
export { prepareSplit, prepareSplitToSequence, split, splitToSequence } from "./split.js";

export type { Kernel, KernelId, KernelInputs, KernelOptions } from "./kernel.js";
export type { Limits } from "./planner.js";
export type { Location, Output, PreparedSplit, RunOptions } from "./run.js";
export type { SplitOptions, SplitToSequenceOptions } from "./split.js";
export type { CpuInput, CpuTensor, DataType, GpuInput, GpuTensor, Input } from "./tensor.js";
