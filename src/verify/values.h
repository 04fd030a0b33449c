// What goes into a model and comes out of it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/model.h"

namespace cleave::verification {

using namespace ir;

/// A dense tensor.
struct Array {
  ElementType type = ElementType::kUndefined;
  std::vector<int64_t> shape{};
  std::string bytes{};
  std::vector<std::string> strings{};  ///< In place of `bytes`, for strings.

  /// Zeros, or empty strings.
  static Array blank(ElementType type, std::vector<int64_t> shape);
  size_t size() const;
  /// The bytes of one element. Requires strings, or a type of whole bytes.
  std::string_view element(size_t index) const;
};

/// How many bytes `count` elements take. Types narrower than a byte are packed.
size_t packed_size(ElementType type, size_t count);

/// The value of one input or output.
struct Datum {
  enum class Kind { kTensor, kList, kAbsent };

  Kind kind = Kind::kAbsent;
  std::vector<Array> items{};  ///< Exactly one for a tensor.

  static Datum of(Array tensor);
};

using Values = std::map<std::string, Datum>;

/// One case to run. The first model may refuse some of its draws, and then the next is tried.
struct Trial {
  std::function<Values(int draw)> inputs;
  int draws = 1;
};

/// "float32 [2, 3]", "a list of 4" or "nothing".
std::string describe(const Datum& datum);
/// "x [2, 3], n [] = 5": enough to tell one set of inputs from another.
std::string describe(const Values& values);

/// The inputs that have no default.
std::vector<Port> required_inputs(const Graph& graph);

}  // namespace cleave::verification
