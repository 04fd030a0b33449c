#pragma once

#include <deque>
#include <string>
#include <type_traits>
#include <vector>

#include "onnx/document.h"
#include "verify/values.h"

namespace cleave::verification {

/// Walks follow calls no deeper, as a function may call itself.
constexpr size_t kDeepestCall = 64;

/// The local function that a node calls, or null.
const Function* callee(const Model& model, const Node& node);

/// Changes a private copy of a model. Only what gets written is kept up: not readers or captures.
class Editor {
 public:
  explicit Editor(std::string encoded);

  Model& model() { return document_.model(); }
  std::string finish();

  /// A name that no value or function has.
  std::string fresh_name();
  Value* add_value(Graph& graph) { return model().add_value(graph, fresh_name()); }
  /// Appends a node of the standard domain, with a new output unless one is given.
  Value* add_node(Graph& graph, std::string op, std::vector<Value*> inputs,
                  std::vector<Attribute> attributes = {}, Value* output = nullptr);
  /// A list of float32 or int64.
  template <typename T>
  Value* add_constant(Graph& graph, const std::vector<T>& numbers) {
    const ElementType type = std::is_integral_v<T> ? ElementType::kInt64 : ElementType::kFloat32;
    return add_constant(
        graph, type, std::ssize(numbers),
        {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)});
  }
  const Attribute* keep(Attribute attribute);
  /// A port for a float32 list.
  Port list_port(Value* value, size_t length);
  /// Appends a text field to a function, whose name and outputs the model holds only as bytes.
  void add_field(Graph& function_body, uint32_t number, const std::string& text);

  static Attribute integer(std::string name, int64_t value) {
    return {.name = std::move(name), .kind = Attribute::Kind::kInt, .integer = value};
  }

 private:
  Value* add_constant(Graph& graph, ElementType type, int64_t length, std::string_view bytes);

  std::string encoded_;
  onnx::Document document_;
  std::string prefix_ = "cleave.verify";
  size_t names_ = 0;
  std::deque<std::string> fields_;
};

}  // namespace cleave::verification
