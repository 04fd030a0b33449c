// Runs the shaders. Without an adapter these tests fail; `make setup` installs a software one.
#include <gtest/gtest.h>
#include <wgpu.h>

#include <stdexcept>
#include <thread>

#include "cleave/webgpu.h"
#include "webgpu/cases.h"
#include "webgpu/handle.h"
#include "webgpu/tile.h"

namespace cleave::webgpu {
namespace {

Device open_device() {
  Result<Device> device = Device::open();
  if (!device) throw std::runtime_error(to_text(device.error()));
  return *std::move(device);
}

/// Never closed: that would unload the driver, whose globals LeakSanitizer then takes for leaks.
const Device& shared_device() {
  static const Device* const device = new Device(open_device());
  return *device;
}

class DeviceTest : public testing::Test {
 protected:
  Owned<WGPUBuffer> create(uint64_t bytes, WGPUBufferUsage usage = BufferInfo{}.usage) const {
    const WGPUBufferDescriptor descriptor{.usage = usage, .size = bytes};
    return own(wgpuDeviceCreateBuffer(device.handle(), &descriptor));
  }

  Owned<WGPUBuffer> upload(const Bytes& bytes) const {
    Owned<WGPUBuffer> buffer = create(bytes.size());
    if (!bytes.empty()) {
      wgpuQueueWriteBuffer(queue.get(), buffer.get(), 0, bytes.data(), bytes.size());
    }
    return buffer;
  }

  template <typename Encode>
  void submit(Encode encode) const {
    const auto encoder = own(wgpuDeviceCreateCommandEncoder(device.handle(), nullptr));
    encode(encoder.get());
    const auto commands = own(wgpuCommandEncoderFinish(encoder.get(), nullptr));
    WGPUCommandBuffer handle = commands.get();
    wgpuQueueSubmit(queue.get(), 1, &handle);
  }

  Bytes download(Slice from, uint64_t bytes) const {
    if (bytes == 0) return {};
    const auto staging = create(bytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    submit([&](auto encoder) {
      wgpuCommandEncoderCopyBufferToBuffer(encoder, from.buffer, from.offset, staging.get(), 0,
                                           bytes);
    });
    wgpuBufferMapAsync(staging.get(), WGPUMapMode_Read, 0, bytes,
                       {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = [](auto...) {}});
    wgpuDevicePoll(device.handle(), /*wait=*/true, nullptr);
    const auto* data =
        static_cast<const uint8_t*>(wgpuBufferGetConstMappedRange(staging.get(), 0, bytes));
    return {data, data + bytes};
  }

  testing::AssertionResult changes_only_the_pieces(const Device& host, const Trial& trial) const {
    const auto& [split, limits, placement] = trial;
    std::vector<Owned<WGPUBuffer>> buffers;
    for (const Bytes& bytes : memory_before(split, placement)) buffers.push_back(upload(bytes));
    std::vector<Slice> outputs;
    outputs.reserve(placement.pieces.size());
    for (const auto [buffer, offset] : placement.pieces) {
      outputs.push_back({buffer == Place::kNowhere ? nullptr : buffers[buffer].get(), offset});
    }

    const Result<Job> job = host.with_limits(limits).prepare(
        split.cut(), split.shape(), 1, {buffers[0].get(), placement.input_offset}, outputs);
    if (!job) return testing::AssertionFailure() << to_text(job.error());
    submit([&](auto encoder) { job->encode(encoder); });
    const std::vector<Bytes> expected = memory_after(split, placement);
    for (size_t index = 0; index < buffers.size(); ++index) {
      if (download({buffers[index].get()}, expected[index].size()) != expected[index]) {
        return testing::AssertionFailure() << "buffer " << index << " is wrong";
      }
    }
    return testing::AssertionSuccess();
  }

  const Device device = shared_device().with_limits({});
  const Owned<WGPUQueue> queue = own(wgpuDeviceGetQueue(device.handle()));
};

/// "right", "wrong" or the code of the refusal, for a split of host memory.
std::string outcome_of(const Device& device, const Case& split) {
  const Bytes input = split.input();
  std::vector<Bytes> pieces;
  std::vector<void*> outputs;
  outputs.reserve(split.sizes.size());
  for (const int64_t size : split.sizes) {
    outputs.push_back(pieces.emplace_back(split.rows * size).data());
  }
  const Status status = device.run(split.cut(), split.shape(), 1, input.data(), outputs);
  if (!status) return status.error().code;
  return pieces == split.expected(input) ? "right" : "wrong";
}

TEST_F(DeviceTest, SplitsTheCallersBuffersAndTouchesNothingElse) {
  const Device adopted = Device::adopt(device.handle());
  for (int seed = 0; seed < 160; ++seed) {
    ASSERT_TRUE(changes_only_the_pieces(adopted, random_trial(seed))) << seed;
  }
}

// A tile's last vector falls to each team, lane and step in turn, whole or in part.
TEST_F(DeviceTest, KeepsTheBytesAfterAPieceOfAnyLength) {
  for (const int64_t grain : {1, 2, 4, 16}) {
    Trial trial{.split = {1, {}}, .placement = {.outputs = {{}}}};
    uint64_t& end = trial.placement.outputs[0].bytes;
    for (int64_t bytes = grain; bytes < 2200;
         bytes += bytes < 20 ? grain : 13 / grain * grain + 16) {
      trial.split.sizes.push_back(bytes);
      trial.placement.pieces.push_back({1, end});
      end += round_up(bytes + 128, 16);
    }
    trial.placement.input = {round_up(trial.split.extent(), 4)};
    EXPECT_TRUE(changes_only_the_pieces(device, trial)) << grain;
  }
}

TEST_F(DeviceTest, SplitsThroughTheSmallestWindows) {
  const Limits limits{.binding_bytes = 256, .storage_buffers = 3, .workgroups = 1};
  for (const Case& split : {Case{301, {1, 3, 2}}, Case{171, {2, 6}}, Case{71, {4, 20}},
                            Case{9, {17, 600, 33}}, Case{41, {16, 48}}}) {
    std::mt19937 random(split.rows);
    for (const bool tidy : {false, true}) {
      const Trial trial{split, limits, random_placement(random, split, tidy)};
      EXPECT_TRUE(changes_only_the_pieces(device, trial)) << split.extent();
    }
  }
}

TEST_F(DeviceTest, AJobRunsAgainOnNewData) {
  const Case split{40, {3, 0, 5}};
  Bytes input = split.input();
  const auto buffer = create(input.size());
  const Result<Job> job = device.prepare(split.cut(), split.shape(), 1, {buffer.get()});
  ASSERT_TRUE(job);
  for (int round = 0; round < 2; ++round) {
    std::ranges::reverse(input);
    wgpuQueueWriteBuffer(queue.get(), buffer.get(), 0, input.data(), input.size());
    submit([&](auto encoder) { job->encode(encoder); });
    EXPECT_EQ(download(job->pieces()[0], 120), split.expected(input)[0]);
    EXPECT_EQ(download(job->pieces()[2], 200), split.expected(input)[2]);
  }
}

TEST_F(DeviceTest, SplitsEveryShortRunAtEveryAlignment) {
  Case split{71, std::vector<int64_t>(40)};
  std::iota(split.sizes.begin(), split.sizes.end(), 0);
  for (const int64_t last : {0, 1, 2, 4}) {
    split.sizes.push_back(last);
    EXPECT_EQ(outcome_of(device, split), "right");
    split.sizes.pop_back();
  }
}

TEST_F(DeviceTest, SplitsManyRowsWithinFewWorkgroups) {
  for (const Case& split : {Case{100003, {1, 1, 1}}, Case{100003, {1, 5}}, Case{3001, {100, 60}}}) {
    EXPECT_EQ(outcome_of(device.with_limits({.workgroups = 2}), split), "right");
  }
}

TEST_F(DeviceTest, SplitsIntoNoPiecesOrAHundredThousand) {
  EXPECT_EQ(outcome_of(device, {3, {}}), "right");
  EXPECT_EQ(outcome_of(device, {3, std::vector<int64_t>(100000, 1)}), "right");
  EXPECT_EQ(outcome_of(device, {3, std::vector<int64_t>(100000, 171)}), "right");
}

TEST_F(DeviceTest, SplitsATensorLargerThanABinding) {
  EXPECT_EQ(outcome_of(device, {2, {1, 70000001, 48}}), "right");
}

TEST_F(DeviceTest, ReadsBackFromSeveralBuffers) {
  const Case split{1001, std::vector<int64_t>(8, 1)};
  EXPECT_EQ(outcome_of(device.with_limits({.buffer_bytes = 8008}), split), "right");
}

TEST_F(DeviceTest, ServesSeveralThreads) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (unsigned seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (int i = 0; i < 20; ++i) EXPECT_EQ(outcome_of(device, random_case(random)), "right");
    });
  }
}

TEST_F(DeviceTest, ADestroyedBufferIsAnError) {
  const auto buffer = create(1024);
  wgpuBufferDestroy(buffer.get());
  for (const Case& split : {Case{4, {128, 128}}, Case{1, {512, 512}}}) {
    EXPECT_EQ(code_of(device.prepare(split.cut(), split.shape(), 1, {buffer.get()})),
              "webgpu.validation");
    EXPECT_EQ(code_of(device.prepare(split.cut(), split.shape(), 1, {})), "webgpu.no-such-buffer");
    EXPECT_EQ(outcome_of(device, split), "right");
  }
}

TEST_F(DeviceTest, AWrongNumberOfOutputsIsAnError) {
  const Case split{1, {2, 2}};
  EXPECT_EQ(code_of(device.run(split.cut(), split.shape(), 1, split.input().data(), {})),
            "webgpu.output-count");
}

TEST_F(DeviceTest, ALostDeviceIsAnError) {
  const Device doomed = open_device();
  EXPECT_EQ(outcome_of(doomed, {9, {5, 60}}), "right");
  wgpuDeviceDestroy(doomed.handle());
  EXPECT_EQ(outcome_of(doomed, {9, {5, 60}}), "webgpu.device-lost");
  EXPECT_EQ(outcome_of(Device::adopt(doomed.handle()), {9, {5, 60}}), "webgpu.device-lost");
}

}  // namespace
}  // namespace cleave::webgpu
