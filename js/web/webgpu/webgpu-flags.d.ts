// TypeScript's own WebGPU declarations lack these.
declare const GPUBufferUsage: Record<"MAP_READ" | "COPY_SRC" | "COPY_DST" | "STORAGE", number>;
declare const GPUMapMode: Record<"READ", number>;
