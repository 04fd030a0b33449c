// Runs a model with the plug-in. The model must have one float input of fixed shape, which is
// filled with 0, 1, 2, ..., and float outputs, which are printed.
#include <onnxruntime_cxx_api.h>

#include <iostream>
#include <numeric>
#include <string>
#include <vector>

Ort::Session open_with_cleave(Ort::Env& env, const char* plug_in, const char* model) {
  const std::string provider = "CleaveExecutionProvider";
  env.RegisterExecutionProviderLibrary(provider.c_str(), plug_in);  // Once for each environment.
  Ort::SessionOptions options;
  for (const Ort::ConstEpDevice& device : env.GetEpDevices()) {
    if (device.EpName() == provider) {
      options.AppendExecutionProvider_V2(env, {device}, Ort::KeyValuePairs{});
    }
  }
  return {env, model, options};
}

void run(Ort::Session& session) {
  const auto shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  auto input = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                               shape.size());
  auto* const values = input.GetTensorMutableData<float>();
  std::iota(values, values + input.GetTensorTypeAndShapeInfo().GetElementCount(), 0.0F);

  const std::string input_name = session.GetInputNames()[0];
  for (const std::string& name : session.GetOutputNames()) {
    const char* const names[] = {input_name.c_str(), name.c_str()};
    const auto outputs = session.Run(Ort::RunOptions(), &names[0], &input, 1, &names[1], 1);
    std::cout << name << ':';
    for (size_t at = 0; at < outputs[0].GetTensorTypeAndShapeInfo().GetElementCount(); ++at) {
      std::cout << ' ' << outputs[0].GetTensorData<float>()[at];
    }
    std::cout << '\n';
  }
}

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: onnxruntime_example libcleave_ort.so model.onnx\n";
    return 2;
  }
  Ort::Env env;
  Ort::Session session = open_with_cleave(env, argv[1], argv[2]);
  run(session);
} catch (const Ort::Exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
