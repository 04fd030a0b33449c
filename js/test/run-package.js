// An engine that knows only the format in docs/webgpu.md. It imports nothing of Cleave's.

const hash = async (bytes) => new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();

/** Runs a package, given as contents by file name, and returns the digest of each output. */
export async function runPackage(files) {
  const manifest = JSON.parse(files["manifest.json"]);
  const { multiplier } = JSON.parse(files["test.json"]).input;
  const adapter = await navigator.gpu.requestAdapter();
  const device = await adapter.requestDevice({ requiredLimits: manifest.requiredLimits });
  device.pushErrorScope("validation");

  const buffers = manifest.buffers.map(({ size, usage }) =>
    device.createBuffer({ size, usage: usage.reduce((all, one) => all | GPUBufferUsage[one], 0) }),
  );
  for (const { buffer, uint32 } of manifest.parameters) {
    device.queue.writeBuffer(buffers[buffer], 0, Uint32Array.from(uint32));
  }
  const input = buffers[manifest.input.buffer];
  const pattern = new Uint8Array(input.size).map((_, i) => Math.imul(i + 1, multiplier) >>> 24);
  device.queue.writeBuffer(input, manifest.input.offset, pattern);

  const encoder = device.createCommandEncoder();
  const copy = ({ buffer, offset, size }, ...to) =>
    encoder.copyBufferToBuffer(buffers[buffer], offset, ...to, Math.ceil(size / 4) * 4);
  for (const { source, destination } of manifest.copies) {
    copy(source, buffers[destination.buffer], destination.offset);
  }
  const pass = encoder.beginComputePass();
  for (const { shader, entryPoint, workgroups, bindings } of manifest.dispatches) {
    const visibility = GPUShaderStage.COMPUTE;
    const layout = device.createBindGroupLayout({
      entries: bindings.map(({ binding, type }) => ({ binding, visibility, buffer: { type } })),
    });
    const entries = bindings.map(({ binding, buffer, offset, size }) => ({
      binding,
      resource: { buffer: buffers[buffer], offset, size },
    }));
    pass.setPipeline(
      device.createComputePipeline({
        layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
        compute: { module: device.createShaderModule({ code: files[shader] }), entryPoint },
      }),
    );
    pass.setBindGroup(0, device.createBindGroup({ layout, entries }));
    pass.dispatchWorkgroups(...workgroups);
  }
  pass.end();

  const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
  const results = manifest.outputs.map((output) => {
    const staging = device.createBuffer({ size: Math.ceil(output.size / 4) * 4, usage });
    copy(output, staging, 0);
    return { ...output, staging };
  });
  device.queue.submit([encoder.finish()]);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  return Promise.all(
    results.map(async ({ name, size, staging }) => {
      await staging.mapAsync(GPUMapMode.READ);
      return { name, sha256: await hash(staging.getMappedRange().slice(0, size)) };
    }),
  );
}
