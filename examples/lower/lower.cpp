// Lowers a model for OpenVINO, and saves it if onnxruntime gives the same results as before.
#include <cleave/lower.h>
#include <cleave/verify.h>

#include <iostream>

int fail(const cleave::Diagnostic& error) {
  std::cerr << cleave::to_text(error) << '\n';
  return 2;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: lower_example IN OUT\n";
    return 2;
  }
  const auto lowered = cleave::lower_file(argv[1], {.target = "openvino"});
  if (!lowered) return fail(lowered.error());
  const auto verdict = cleave::verify(*lowered);
  if (!verdict) return fail(verdict.error());
  std::cout << cleave::to_text(lowered->report()) << cleave::to_text(*verdict);
  if (!verdict->has_passed()) return 1;
  if (const auto saved = lowered->save(argv[2]); !saved) return fail(saved.error());
}
