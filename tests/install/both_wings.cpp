// Uses the kernel and the rewriter in one program. Were two types to share a name, the linker would
// keep the functions of only one, and which one depends on the order of the libraries.
#include <cleave/kernel.h>
#include <cleave/lower.h>

#include <iostream>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::vector<float> numbers{1, 2, 3, 4, 5, 6};
  const int64_t shape[] = {6};
  const auto pieces =
      cleave::split({.num_outputs = 2}, {numbers.data(), cleave::ElementType::kFloat32, shape});
  const auto lowered = cleave::lower_file(argv[1]);
  if (!pieces || !lowered) return 1;
  const std::vector<cleave::Tensor> copies(pieces->begin(), pieces->end());
  const std::string bytes = lowered->serialize();
  const auto again = cleave::lower_bytes(bytes);
  const bool is_right = copies[1].elements<float>()[0] == 4 && again &&
                        again->report().is_complete() && again->serialize() == bytes;
  std::cout << (is_right ? "right\n" : "wrong\n");
  return is_right ? 0 : 1;
}
