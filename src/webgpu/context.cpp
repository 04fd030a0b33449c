#include "webgpu/context.h"

#include <fmt/format.h>
#include <wgpu.h>

#include <sstream>

namespace cleave::webgpu {
namespace {

/// wgpu spreads a message over several indented lines.
std::string one_line(const std::string& message) {
  std::istringstream words(message);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

Diagnostic failure_of(WGPUErrorType type, WGPUStringView text) {
  const std::string message = one_line(string_of(text));
  // wgpu-native reports a lost device and a failed allocation as validation errors.
  if (message.find("device is lost") != std::string::npos) return device_lost(message);
  if (type == WGPUErrorType_OutOfMemory || message.find("Not enough memory") != std::string::npos) {
    return {"webgpu.out-of-memory", fmt::format("WebGPU reports: {}", message),
            "the device has no room for the split's buffers",
            "free some buffers, or split on the CPU"};
  }
  return {"webgpu.validation", fmt::format("WebGPU reports: {}", message), "the split did not run",
          "check that the buffers are alive, unmapped and of this device"};
}

Diagnostic no_adapter(std::string what) {
  return {"webgpu.no-adapter", std::move(what), "the split runs on a Vulkan, Metal or D3D12 device",
          "install a driver (on Debian, libvulkan1 and mesa-vulkan-drivers), or split on the CPU"};
}

/// Receives the answer to a request for an adapter or a device.
template <typename Handle>
struct Answer {
  Owned<Handle> object;
  std::string message;

  template <typename RequestStatus>
  static void receive(RequestStatus, Handle object, WGPUStringView message, void* self, void*) {
    *static_cast<Answer*>(self) = {own(object), one_line(string_of(message))};
  }
};

Result<Owned<WGPUAdapter>> request_adapter() {
  // Left to choose, wgpu falls back to OpenGL without a word.
  WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                            .backends = WGPUInstanceBackend_Primary};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  const auto instance = own(wgpuCreateInstance(&descriptor));
  const WGPURequestAdapterOptions options{.featureLevel = WGPUFeatureLevel_Core,
                                          .powerPreference = WGPUPowerPreference_HighPerformance};
  Answer<WGPUAdapter> answer;
  wgpuInstanceRequestAdapter(instance.get(), &options,
                             {.mode = WGPUCallbackMode_AllowSpontaneous,
                              .callback = Answer<WGPUAdapter>::receive,
                              .userdata1 = &answer});
  if (!answer.object) return no_adapter("WebGPU offers no adapter: " + answer.message);
  return std::move(answer.object);
}

std::string name_of(WGPUAdapter adapter) {
  WGPUAdapterInfo info{.adapterType = WGPUAdapterType_Unknown};
  wgpuAdapterGetInfo(adapter, &info);
  std::string name = fmt::format("{}, {}", string_of(info.device), string_of(info.description));
  if (info.adapterType == WGPUAdapterType_CPU) name += " (a software adapter, not a GPU)";
  wgpuAdapterInfoFreeMembers(info);
  return name;
}

Status pop_error_scope(WGPUDevice device) {
  Status status;
  const auto receive = [](WGPUPopErrorScopeStatus, WGPUErrorType type, WGPUStringView message,
                          void* result, void*) {
    if (type != WGPUErrorType_NoError) *static_cast<Status*>(result) = failure_of(type, message);
  };
  wgpuDevicePopErrorScope(
      device,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = receive, .userdata1 = &status});
  return status;
}

}  // namespace

Diagnostic device_lost(const std::string& message) {
  return {"webgpu.device-lost", fmt::format("the device is lost: {}", one_line(message)),
          "a lost device runs nothing, and its buffers are gone",
          "open a new device, and upload the data again"};
}

Result<std::shared_ptr<Context>> Context::open() {
  const Result<Owned<WGPUAdapter>> adapter = request_adapter();
  if (!adapter) return adapter.error();
  WGPULimits limits{};
  wgpuAdapterGetLimits(adapter->get(), &limits);

  auto context = std::make_shared<Context>();
  // Without these two callbacks, wgpu-native aborts.
  const auto on_loss = [](const WGPUDevice*, WGPUDeviceLostReason, WGPUStringView message,
                          void* self, void*) {
    static_cast<Context*>(self)->report(device_lost(string_of(message)));
  };
  const auto on_error = [](const WGPUDevice*, WGPUErrorType type, WGPUStringView message,
                           void* self, void*) {
    static_cast<Context*>(self)->report(failure_of(type, message));
  };
  const WGPUDeviceDescriptor descriptor{
      .requiredLimits = &limits,
      .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                 .callback = on_loss,
                                 .userdata1 = context.get()},
      .uncapturedErrorCallbackInfo = {.callback = on_error, .userdata1 = context.get()}};
  Answer<WGPUDevice> answer;
  wgpuAdapterRequestDevice(adapter->get(), &descriptor,
                           {.mode = WGPUCallbackMode_AllowSpontaneous,
                            .callback = Answer<WGPUDevice>::receive,
                            .userdata1 = &answer});
  if (!answer.object) return no_adapter("the adapter gave no device: " + answer.message);
  context->hold(answer.object.get());
  context->adapter_name_ = name_of(adapter->get());
  return context;
}

std::shared_ptr<Context> Context::adopt(WGPUDevice device) {
  auto context = std::make_shared<Context>();
  context->hold(device);
  return context;
}

void Context::hold(WGPUDevice device) {
  wgpuDeviceAddRef(device);
  device_ = own(device);
  queue_ = own(wgpuDeviceGetQueue(device));
}

void Context::report(Diagnostic failure) {
  const std::lock_guard lock(reporting_);
  if (reported_) reported_ = std::move(failure);
}

Status Context::watch(const std::function<void()>& calls) {
  const std::lock_guard lock(watching_);
  wgpuDevicePushErrorScope(device(), WGPUErrorFilter_Validation);
  wgpuDevicePushErrorScope(device(), WGPUErrorFilter_OutOfMemory);
  calls();
  // A failed allocation comes first, because validation errors follow from it.
  const Status allocated = pop_error_scope(device());
  const Status validated = pop_error_scope(device());
  const std::lock_guard reports(reporting_);
  for (const Status& status : {allocated, std::exchange(reported_, {}), validated}) {
    if (status) continue;
    pipelines_.clear();  // One of them may be what failed.
    return status;
  }
  return {};
}

std::shared_ptr<const Pipeline> Context::pipeline(Shader shader) {
  std::shared_ptr<const Pipeline>& cached = pipelines_[shader];
  if (cached) return cached;
  const std::string code = wgsl_of(shader);
  const WGPUShaderSourceWGSL source{.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                                    .code = view_of(code)};
  const WGPUShaderModuleDescriptor module_descriptor{.nextInChain = &source.chain};
  const auto module = own(wgpuDeviceCreateShaderModule(device(), &module_descriptor));
  const WGPUComputePipelineDescriptor descriptor{
      .compute = {.module = module.get(), .entryPoint = view_of("main")}};
  auto handle = own(wgpuDeviceCreateComputePipeline(device(), &descriptor));
  auto layout = own(wgpuComputePipelineGetBindGroupLayout(handle.get(), 0));
  return cached = std::make_shared<Pipeline>(Pipeline{std::move(handle), std::move(layout)});
}

Owned<WGPUBuffer> Context::create_buffer(uint64_t bytes, WGPUBufferUsage usage) const {
  const WGPUBufferDescriptor descriptor{.label = view_of("cleave"), .usage = usage, .size = bytes};
  return own(wgpuDeviceCreateBuffer(device(), &descriptor));
}

}  // namespace cleave::webgpu
