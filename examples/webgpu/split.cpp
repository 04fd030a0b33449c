// Splits two RGBA pixels into colour and alpha on a WebGPU device.
#include <cleave/rules.h>
#include <cleave/webgpu.h>

#include <cstdint>
#include <iostream>

int fail(const cleave::Diagnostic& error) {
  std::cerr << cleave::to_text(error) << '\n';
  return 1;
}

int main() {
  const uint8_t pixels[] = {10, 11, 12, 13, 20, 21, 22, 23};
  const int64_t shape[] = {2, 4};
  const int64_t sizes[] = {3, 1};

  const auto cut = cleave::resolve(cleave::Split{.axis = 1, .split = {{sizes}}}, shape);
  if (!cut) return fail(cut.error());
  const auto device = cleave::webgpu::Device::open();
  if (!device) return fail(device.error());

  uint8_t colour[6];
  uint8_t alpha[2];
  void* const outputs[] = {colour, alpha};
  const cleave::Status status = device->run(*cut, shape, sizeof(uint8_t), pixels, outputs);
  if (!status) return fail(status.error());
  std::cout << "alpha: " << +alpha[0] << ' ' << +alpha[1] << " on " << device->adapter_name()
            << '\n';

  // An engine has buffers and an encoder of its own, and would adopt its device too.
  const WGPUBufferDescriptor storage{.usage = WGPUBufferUsage_Storage, .size = sizeof pixels};
  WGPUBuffer my_buffer = wgpuDeviceCreateBuffer(device->handle(), &storage);
  WGPUCommandEncoder my_encoder = wgpuDeviceCreateCommandEncoder(device->handle(), nullptr);
  const auto job = device->prepare(*cut, shape, sizeof(uint8_t), {my_buffer});
  if (!job) return fail(job.error());
  job->encode(my_encoder);  // Any number of times. Nothing is read back.
  std::cout << "alpha will be at byte " << job->pieces()[1].offset << '\n';
  wgpuCommandEncoderRelease(my_encoder);
  wgpuBufferRelease(my_buffer);
}
