// Times the native host beside plain copies, and prints a Markdown table. It reads the workloads
// that export.py prints.
#include <fmt/format.h>
#include <wgpu.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "cleave/rules.h"
#include "cleave/webgpu.h"
#include "split/layout.h"
#include "webgpu/handle.h"
#include "webgpu/tile.h"

namespace cleave::webgpu {
namespace {

using Run = std::function<void()>;

constexpr int kRounds = 7;
constexpr double kSampleMilliseconds = 25;

constexpr std::string_view kCopyShader = R"(
@group(0) @binding(0) var<storage, read> input: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> output: array<vec4u>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < arrayLength(&input)) { output[id.x] = input[id.x]; }
})";

template <typename Outcome>
Outcome checked(Outcome outcome) {
  if (!outcome) throw std::runtime_error(to_text(outcome.error()));
  return outcome;
}

class Bench {
 public:
  Bench() {
    const WGPUShaderSourceWGSL source{.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                                      .code = view_of(kCopyShader)};
    const WGPUShaderModuleDescriptor code{.nextInChain = &source.chain};
    const auto module = own(wgpuDeviceCreateShaderModule(device_.handle(), &code));
    const WGPUComputePipelineDescriptor pipeline{
        .compute = {.module = module.get(), .entryPoint = view_of("main")}};
    copy_pipeline_ = own(wgpuDeviceCreateComputePipeline(device_.handle(), &pipeline));
    fmt::print("Adapter: {}. Milliseconds; medians of {} rounds.\n\n", device_.adapter_name(),
               kRounds);
    fmt::print(
        "| Workload | Prepared | Prepared anew | From host memory | Copy shader | Buffer copy "
        "| Copy shader / prepared |\n| --- | --- | --- | --- | --- | --- | --- |\n");
  }

  void measure(const nlohmann::json& workload) const {
    const std::vector<int64_t> shape = workload["shape"], sizes = workload["sizes"];
    const int64_t width = workload["elementBytes"];
    const Cut cut = *checked(resolve(Split{workload["axis"], SplitArgument{sizes}}, shape));
    const Layout layout = *checked(layout_of(cut, shape, width));
    const uint64_t bytes = round_up(layout.total_bytes(), kVectorBytes);

    const std::vector<char> host_input(bytes, 1);
    std::vector<char> host_output(bytes);
    std::vector<void*> places;
    places.reserve(sizes.size());
    for (int64_t piece = 0; piece < cut.pieces.count(); ++piece) {
      places.push_back(host_output.data() + layout.rows * layout.run_offset(piece));
    }
    const WGPUBufferDescriptor descriptor{.usage = BufferInfo{}.usage, .size = bytes};
    const auto input = own(wgpuDeviceCreateBuffer(device_.handle(), &descriptor));
    const auto copy = own(wgpuDeviceCreateBuffer(device_.handle(), &descriptor));
    wgpuQueueWriteBuffer(queue_.get(), input.get(), 0, host_input.data(), bytes);
    const Job job = *checked(device_.prepare(cut, shape, width, {input.get()}));

    const std::vector<double> times = race({
        [&] { submit([&](auto encoder) { job.encode(encoder); }); },
        [&] {
          const Job anew =
              *checked(device_.prepare(cut, shape, width, {input.get()}, job.pieces()));
          submit([&](auto encoder) { anew.encode(encoder); });
        },
        [&] { (void)checked(device_.run(cut, shape, width, host_input.data(), places)); },
        [&] { submit([&](auto encoder) { copy_by_shader(encoder, input.get(), copy.get()); }); },
        [&] {
          submit([&](auto encoder) {
            wgpuCommandEncoderCopyBufferToBuffer(encoder, input.get(), 0, copy.get(), 0, bytes);
          });
        },
    });
    fmt::print("| {} | {:.3g} | {:.2f} |\n", workload["name"].get<std::string>(),
               fmt::join(times, " | "), times[3] / times[0]);
  }

 private:
  void submit(const std::function<void(WGPUCommandEncoder)>& encode) const {
    const auto encoder = own(wgpuDeviceCreateCommandEncoder(device_.handle(), nullptr));
    encode(encoder.get());
    const auto commands = own(wgpuCommandEncoderFinish(encoder.get(), nullptr));
    WGPUCommandBuffer handle = commands.get();
    wgpuQueueSubmit(queue_.get(), 1, &handle);
  }

  void copy_by_shader(WGPUCommandEncoder encoder, WGPUBuffer from, WGPUBuffer to) const {
    constexpr uint64_t kWindow = Limits{}.binding_bytes;
    constexpr uint64_t kGroupBytes = uint64_t{256} * kVectorBytes;
    const auto layout = own(wgpuComputePipelineGetBindGroupLayout(copy_pipeline_.get(), 0));
    const auto pass = own(wgpuCommandEncoderBeginComputePass(encoder, nullptr));
    wgpuComputePassEncoderSetPipeline(pass.get(), copy_pipeline_.get());
    for (uint64_t offset = 0; offset < wgpuBufferGetSize(from); offset += kWindow) {
      const uint64_t size = std::min(kWindow, wgpuBufferGetSize(from) - offset);
      const WGPUBindGroupEntry entries[] = {
          {.binding = 0, .buffer = from, .offset = offset, .size = size},
          {.binding = 1, .buffer = to, .offset = offset, .size = size}};
      const WGPUBindGroupDescriptor bindings{
          .layout = layout.get(), .entryCount = 2, .entries = entries};
      const auto group = own(wgpuDeviceCreateBindGroup(device_.handle(), &bindings));
      wgpuComputePassEncoderSetBindGroup(pass.get(), 0, group.get(), 0, nullptr);
      wgpuComputePassEncoderDispatchWorkgroups(pass.get(),
                                               round_up(size, kGroupBytes) / kGroupBytes, 1, 1);
    }
    wgpuComputePassEncoderEnd(pass.get());
  }

  double milliseconds_a_run(const Run& run, int runs) const {
    const auto start = std::chrono::steady_clock::now();
    for (int count = 0; count < runs; ++count) run();
    wgpuDevicePoll(device_.handle(), /*wait=*/true, nullptr);
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    return took.count() / runs;
  }

  /// The median time of each contender. They take turns.
  std::vector<double> race(const std::vector<Run>& contenders) const {
    std::vector<std::vector<double>> samples(contenders.size());
    for (int round = -2; round < kRounds; ++round) {
      for (size_t index = 0; index < contenders.size(); ++index) {
        std::vector<double>& times = samples[index];
        const int runs = round < 0 ? 1 : 1 + static_cast<int>(kSampleMilliseconds / times.back());
        times.push_back(milliseconds_a_run(contenders[index], runs));
      }
    }
    std::vector<double> medians;
    for (std::vector<double>& times : samples) {
      const std::span<double> warm = std::span(times).last(kRounds);
      std::ranges::sort(warm);
      medians.push_back(warm[kRounds / 2]);
    }
    return medians;
  }

  const Device device_ = *checked(Device::open());
  const Owned<WGPUQueue> queue_ = own(wgpuDeviceGetQueue(device_.handle()));
  Owned<WGPUComputePipeline> copy_pipeline_;
};

}  // namespace
}  // namespace cleave::webgpu

int main() {
  const cleave::webgpu::Bench bench;
  for (const nlohmann::json& workload : nlohmann::json::parse(std::cin)) bench.measure(workload);
}
