// Splits RGBA pixels with a reusable plan, then cuts a tensor into chunks with one call.
#include <cleave/kernel.h>

#include <array>
#include <cstdint>
#include <iostream>

int fail(const cleave::Diagnostic& error) {
  std::cerr << cleave::to_text(error) << '\n';
  return 1;
}

void print(const char* name, std::span<const uint8_t> values) {
  std::cout << name << ':';
  for (const int value : values) std::cout << ' ' << value;
  std::cout << '\n';
}

int main() {
  constexpr auto kType = cleave::ElementType::kUint8;
  const uint8_t pixels[] = {10, 11, 12, 13, 20, 21, 22, 23};
  const int64_t shape[] = {2, 4};
  const int64_t sizes[] = {3, 1};

  const cleave::Split op{.axis = -1, .split = cleave::SplitArgument{sizes}};
  const auto plan = cleave::Plan::create(op, kType, shape);
  if (!plan) return fail(plan.error());

  uint8_t colour[6];
  uint8_t alpha[2];
  const auto colour_shape = plan->output_shape(0);
  const auto alpha_shape = plan->output_shape(1);
  const std::array<cleave::Output, 2> outputs{
      {{colour, kType, colour_shape}, {alpha, kType, alpha_shape}}};
  if (const auto status = plan->run(pixels, outputs); !status) return fail(status.error());
  print("colour", colour);
  print("alpha", alpha);

  const int64_t five_rows[] = {5, 1};
  const int64_t chunk[] = {3};
  const auto chunks = cleave::split_to_sequence({.split = cleave::SplitArgument{chunk, /*rank=*/0}},
                                                {pixels, kType, five_rows});
  if (!chunks) return fail(chunks.error());
  for (const cleave::Tensor& piece : *chunks) std::cout << piece.shape[0] << " rows\n";
}
