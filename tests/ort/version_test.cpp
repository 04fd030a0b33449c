// Loads the plug-in into a mock of an onnxruntime that is too old for it.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <onnxruntime_c_api.h>

#include <string>

namespace {

std::string message;

const OrtApi* old_api(uint32_t version) noexcept {
  static OrtApi api{};
  api.CreateStatus = [](OrtErrorCode, const char* text) noexcept {
    message = text;
    return reinterpret_cast<OrtStatus*>(&message);
  };
  return version <= 23 ? &api : nullptr;
}

TEST(PlugIn, TellsAnOldOnnxruntimeWhatToDo) {
  void* const library = dlopen(PLUG_IN, RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  const auto create = reinterpret_cast<CreateEpApiFactoriesFn>(dlsym(library, "CreateEpFactories"));
  const OrtApiBase base{old_api, []() noexcept { return "1.23.2"; }};
  OrtEpFactory* factory = nullptr;
  size_t count = 1;
  EXPECT_NE(create("cleave", &base, nullptr, &factory, 1, &count), nullptr);
  EXPECT_EQ(count, 0);
  EXPECT_NE(message.find("this is onnxruntime 1.23.2"), std::string::npos) << message;
  EXPECT_NE(message.find("upgrade to onnxruntime 1.24"), std::string::npos) << message;
}

}  // namespace
