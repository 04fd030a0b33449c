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

using Encode = std::function<void(WGPUCommandEncoder)>;
/// Gives the milliseconds that so many runs take.
using Contender = std::function<double(int)>;

constexpr int kRounds = 7;
constexpr double kSampleMilliseconds = 25;
constexpr double kMostRuns = 500;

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

  /// Prints a row, and returns its last column.
  double measure(const nlohmann::json& workload) const {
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
        recorded([&](auto encoder) { job.encode(encoder); }),
        called([&] {
          const Job anew =
              *checked(device_.prepare(cut, shape, width, {input.get()}, job.pieces()));
          submit(record([&](auto encoder) { anew.encode(encoder); }, 1).get());
        }),
        called([&] { (void)checked(device_.run(cut, shape, width, host_input.data(), places)); }),
        recorded([&](auto encoder) { copy_by_shader(encoder, input.get(), copy.get()); }),
        recorded([&](auto encoder) {
          wgpuCommandEncoderCopyBufferToBuffer(encoder, input.get(), 0, copy.get(), 0, bytes);
        }),
    });
    const double share = times[3] / times[0];
    fmt::print("| {} | {:.3g} | {:.2f} |\n", workload["name"].get<std::string>(),
               fmt::join(times, " | "), share);
    return share;
  }

 private:
  Owned<WGPUCommandBuffer> record(const Encode& encode, int runs) const {
    const auto encoder = own(wgpuDeviceCreateCommandEncoder(device_.handle(), nullptr));
    for (int count = 0; count < runs; ++count) encode(encoder.get());
    return own(wgpuCommandEncoderFinish(encoder.get(), nullptr));
  }

  void submit(WGPUCommandBuffer commands) const { wgpuQueueSubmit(queue_.get(), 1, &commands); }

  /// Times the device alone. On a GPU, recording a run takes longer than most splits do.
  Contender recorded(const Encode& encode) const {
    return [=, this](int runs) {
      const Owned<WGPUCommandBuffer> commands = record(encode, runs);
      return milliseconds_of([&] { submit(commands.get()); });
    };
  }

  Contender called(const std::function<void()>& call) const {
    return [=, this](int runs) {
      return milliseconds_of([&] {
        for (int count = 0; count < runs; ++count) call();
      });
    };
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

  double milliseconds_of(const std::function<void()>& work) const {
    const auto start = std::chrono::steady_clock::now();
    work();
    wgpuDevicePoll(device_.handle(), /*wait=*/true, nullptr);
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    return took.count();
  }

  /// The median time of each contender. They take turns.
  std::vector<double> race(const std::vector<Contender>& contenders) const {
    std::vector<std::vector<double>> samples(contenders.size());
    for (int round = -2; round < kRounds; ++round) {
      for (size_t index = 0; index < contenders.size(); ++index) {
        std::vector<double>& times = samples[index];
        const double fit = round < 0 ? 0 : std::min(kSampleMilliseconds / times.back(), kMostRuns);
        const int runs = 1 + static_cast<int>(fit);
        times.push_back(contenders[index](runs) / runs);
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
  std::vector<double> shares;
  for (const nlohmann::json& workload : nlohmann::json::parse(std::cin)) {
    shares.push_back(bench.measure(workload));
  }
  std::ranges::sort(shares);
  fmt::print("\nThe last column, over {} workloads: median {:.2f}, worst {:.2f}.\n", shares.size(),
             shares.at(shares.size() / 2), shares.front());
}
