// The C boundary: the factory, provider and compute objects that onnxruntime calls.
#include <fmt/format.h>
#include <onnxruntime_cxx_api.h>

#include <exception>
#include <memory>
#include <span>

#include "claim.h"
#include "nodes.h"

namespace cleave::ort {
namespace {

constexpr const char* kName = "CleaveExecutionProvider";
// The oldest release that has all that the plug-in calls, whichever headers it is built with.
constexpr uint32_t kApiVersion = 24;

/// Turns an exception into a status, since none may cross into onnxruntime.
template <typename Body>
OrtStatus* guarded(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Ort::Exception& error) {
    return Ort::GetApi().CreateStatus(error.GetOrtErrorCode(), error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_RUNTIME_EXCEPTION, error.what());
  }
}

template <typename Node>
OrtStatus* run(const Node& node, Workers workers, OrtKernelContext* context) noexcept {
  return guarded([&] {
    const Status status = node.run(Ort::KernelContext(context), workers);
    if (status) return;
    Diagnostic error = status.error();
    error.node = node.name();
    throw Ort::Exception(to_text(error), ORT_INVALID_ARGUMENT);
  });
}

// Split is a registered kernel, because each fused node costs onnxruntime a pass over the graph.
struct SplitKernel : OrtKernelImpl {
  SplitKernel(const OrtKernelInfo* info, Workers of_session)
      : OrtKernelImpl{}, node(Ort::ConstKernelInfo(info)), workers(of_session) {
    ort_version_supported = kApiVersion;
    Compute = [](OrtKernelImpl* self, OrtKernelContext* context) noexcept {
      const auto& kernel = *static_cast<const SplitKernel*>(self);
      return run(kernel.node, kernel.workers, context);
    };
    Release = [](OrtKernelImpl* self) noexcept { delete static_cast<SplitKernel*>(self); };
  }

  SplitNode node;
  Workers workers;
};

struct NodeCompute : OrtNodeComputeInfo {
  NodeCompute(const OrtGraph* group, const OrtNode* fused, Workers of_session)
      : OrtNodeComputeInfo{},
        node(Ort::ConstGraph(group), Ort::ConstNode(fused)),
        workers(of_session) {
    ort_version_supported = kApiVersion;
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = nullptr;
      return nullptr;
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
      const auto& compute = *static_cast<const NodeCompute*>(self);
      return run(compute.node, compute.workers, context);
    };
  }

  SequenceNode node;
  Workers workers;
};

OrtStatus* get_capability(OrtEp* /*self*/, const OrtGraph* graph,
                          OrtEpGraphSupportInfo* support) noexcept {
  return guarded([&] {
    for (const Ort::ConstNode& node : Ort::ConstGraph(graph).GetNodes()) {
      const std::vector<Ort::ConstNode> group = claim(node);
      if (group.empty()) continue;
      if (group.size() == 1) {
        Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddSingleNode(support, node));
        continue;
      }
      const std::vector<const OrtNode*> nodes(group.begin(), group.end());
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(support, nodes.data(),
                                                                          nodes.size(), nullptr));
    }
  });
}

OrtStatus* compile(Workers workers, const OrtGraph** groups, const OrtNode** fused, size_t count,
                   OrtNodeComputeInfo** results) noexcept {
  return guarded([&] {
    std::vector<std::unique_ptr<NodeCompute>> made(count);
    for (size_t index = 0; index < count; ++index) {
      made[index] = std::make_unique<NodeCompute>(groups[index], fused[index], workers);
    }
    for (size_t index = 0; index < count; ++index) results[index] = made[index].release();
  });
}

struct Provider : OrtEp {
  explicit Provider(const OrtSessionOptions* options)
      : OrtEp{}, workers(workers_of(Ort::ConstSessionOptions(options))) {
    ort_version_supported = kApiVersion;
    GetName = [](const OrtEp*) noexcept { return kName; };
    GetCapability = get_capability;
    Compile = [](OrtEp* self, const OrtGraph** groups, const OrtNode** fused, size_t count,
                 OrtNodeComputeInfo** results, OrtNode** /*context_nodes*/) noexcept {
      return compile(static_cast<Provider*>(self)->workers, groups, fused, count, results);
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** made, size_t count) noexcept {
      for (OrtNodeComputeInfo* one : std::span(made, count)) delete static_cast<NodeCompute*>(one);
    };
    GetKernelRegistry = [](OrtEp* self, const OrtKernelRegistry** registry) noexcept -> OrtStatus* {
      *registry = static_cast<Provider*>(self)->kernels;
      return nullptr;
    };
    const auto create = [](void* self, const OrtKernelInfo* info, OrtKernelImpl** kernel) {
      const Provider& provider = *static_cast<const Provider*>(self);
      return guarded(
          [&] { *kernel = std::make_unique<SplitKernel>(info, provider.workers).release(); });
    };
    for (const int version : kSplitVersions) {
      Ort::KernelDefBuilder split;
      split.SetOperatorType("Split").SetDomain("").SetSinceVersion(version, version);
      Ort::ThrowOnError(kernels.AddKernel(split.SetExecutionProvider(kName).Build(), create, this));
    }
  }

  Workers workers;
  Ort::KernelRegistry kernels;
};

/// The first CPU. Sharing onnxruntime's own device and allocator is what spares it any copy nodes.
OrtStatus* get_supported_devices(OrtEpFactory* factory, const OrtHardwareDevice* const* hardware,
                                 size_t count, OrtEpDevice** devices, size_t room,
                                 size_t* found) noexcept {
  *found = 0;
  for (const OrtHardwareDevice* device : std::span(hardware, count)) {
    if (room == 0 || Ort::GetApi().HardwareDevice_Type(device) != OrtHardwareDeviceType_CPU)
      continue;
    OrtStatus* const error =
        Ort::GetEpApi().CreateEpDevice(factory, device, nullptr, nullptr, devices);
    *found = error == nullptr ? 1 : 0;
    return error;
  }
  return nullptr;
}

OrtEpFactory make_factory() {
  OrtEpFactory factory{};
  factory.ort_version_supported = kApiVersion;
  factory.GetName = [](const OrtEpFactory*) noexcept { return kName; };
  factory.GetVendor = [](const OrtEpFactory*) noexcept { return "Cleave"; };
  factory.GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
  factory.GetVersion = [](const OrtEpFactory*) noexcept { return CLEAVE_VERSION; };
  factory.GetSupportedDevices = get_supported_devices;
  factory.CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                        const OrtKeyValuePairs* const*, size_t, const OrtSessionOptions* options,
                        const OrtLogger*, OrtEp** provider) noexcept {
    return guarded([&] { *provider = std::make_unique<Provider>(options).release(); });
  };
  factory.ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
    delete static_cast<Provider*>(provider);
  };
  factory.CreateDataTransfer = [](OrtEpFactory*,
                                  OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
    *transfer = nullptr;
    return nullptr;
  };
  factory.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

Diagnostic too_old(const char* version) {
  return {"ort.too-old", fmt::format("this is onnxruntime {}", version),
          "the plug-in uses interfaces that appear in 1.24",
          "upgrade to onnxruntime 1.24 or later"};
}

}  // namespace
}  // namespace cleave::ort

// NOLINTBEGIN(readability-identifier-naming): onnxruntime looks these two names up.
#pragma GCC visibility push(default)
extern "C" {

OrtStatus* CreateEpFactories(const char* /*registered_name*/, const OrtApiBase* base,
                             const OrtLogger* /*logger*/, OrtEpFactory** factories, size_t room,
                             size_t* count) noexcept {
  using namespace cleave::ort;
  *count = 0;
  const OrtApi* const api = base->GetApi(kApiVersion);
  Ort::InitApi(api != nullptr ? api : base->GetApi(1));  // Any version can make a status.
  return guarded([&] {
    if (api == nullptr) throw Ort::Exception(to_text(too_old(base->GetVersionString())), ORT_FAIL);
    if (room == 0) return;
    *factories = std::make_unique<OrtEpFactory>(make_factory()).release();
    *count = 1;
  });
}

OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) noexcept {
  delete factory;
  return nullptr;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
