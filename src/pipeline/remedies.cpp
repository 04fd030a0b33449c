#include "pipeline/remedies.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/shell.h"
#include "graph/inputs.h"
#include "passes/control/deciders.h"
#include "passes/specialize/specialize.h"

namespace cleave::pipeline {
namespace {

using Remedy = Report::Remedy;

Report::Input::Extent describe(const ir::StoredDim& dim) {
  if (dim.value >= 0) return *dim.value;
  if (facts::is_placeholder(dim.name)) return {};
  return dim.name;
}

/// The options in a diagnostic's `how`, where they are spelled for a shell. One that is named
/// without its argument has no value.
std::vector<Remedy> options_in(std::string_view how) {
  std::vector<Remedy> found;
  const auto next_option = [&]() -> size_t {
    const size_t gap = how.find(" --");
    return how.starts_with("--") ? 2 : gap == std::string_view::npos ? 0 : gap + 3;
  };
  while (const size_t at = next_option()) {
    how.remove_prefix(at);
    const std::string option(how.substr(0, how.find_first_of(" ,")));
    how.remove_prefix(option.size());
    Remedy& remedy = found.emplace_back(Remedy{option});
    if (option == "flatten-io" || !how.starts_with(' ')) continue;
    how.remove_prefix(1);
    remedy.value = take_shell_word(how);
    if (remedy.value.ends_with(',')) remedy.value.pop_back();
    if (const size_t sign = remedy.value.rfind('='); sign != std::string::npos) {
      remedy.name = remedy.value.substr(0, sign);
      remedy.value.erase(0, sign + 1);
    }
  }
  return found;
}

bool is_illegal_node(const Diagnostic& obstacle) {
  return !obstacle.node.empty() && obstacle.code.starts_with("target.");
}

/// Lengths and grids are worth pinning. Masks and tokens are not.
bool are_few_numbers(const emit::Workspace& workspace, const std::string& input) {
  constexpr int64_t kMostNumbers = 8;
  const ir::StoredType& type = ir::find_port(workspace.original->inputs, input)->declaration->type;
  int64_t count = 1;
  return type.shape && std::ranges::all_of(*type.shape, [&](const ir::StoredDim& dim) {
           return dim.value >= 0 && dim.value <= kMostNumbers &&
                  (count *= *dim.value) <= kMostNumbers;
         });
}

/// The options that would fix the node's shape, if they pin some values and only a few; or "".
std::string value_pins(emit::Builder& b, const ir::Node& node) {
  control::Deciders deciders(b);
  for (const size_t index : facts::shaping_inputs(node, b.opset()))
    deciders.of_contents(node.input(index));
  std::string options = deciders.options();
  bool has_value = false;
  for (const Remedy& pin : options_in(options)) {
    if (pin.option != "value") continue;
    if (!are_few_numbers(b.workspace(), pin.name)) return "";
    has_value = true;
  }
  return has_value ? options : "";
}

class Remedies {
 public:
  Remedies(const Report& report, const emit::Workspace& workspace)
      : report_(report),
        workspace_(workspace),
        open_sizes_(
            options_in(specialize::missing_pins(*workspace.original, *workspace.model.graph))) {}

  std::vector<Remedy> find() && {
    bool needs_rest = false;
    for (const Diagnostic& obstacle : report_.remaining) {
      const bool has_remedy = follow(obstacle, true);
      needs_rest |= !has_remedy && is_illegal_node(obstacle);
    }
    if (!report_.rest && std::ranges::any_of(report_.remaining, is_illegal_node)) {
      add({"rest", "", "PATH", needs_rest});
    }
    for (const Diagnostic& note : report_.notes) {
      if (note.code == "note.run-time-shapes") follow(note, false);
    }
    if (report_.rest) {
      for (const Diagnostic& cause : report_.rest->causes) follow(cause, false);
    }
    // Once a cut has failed, the less certain ways are all that is left.
    const bool is_uncut = report_.rest && !report_.rest->is_cut &&
                          std::ranges::any_of(report_.remaining, is_illegal_node);
    if (is_uncut && std::ranges::none_of(all_, &Remedy::is_needed)) {
      for (Remedy& remedy : all_) remedy.is_needed = true;
    }
    return std::move(all_);
  }

 private:
  /// Adds the options that it advises, and says whether any is likely to remove it.
  bool follow(const Diagnostic& diagnostic, bool is_needed) {
    bool has_remedy = false;
    for (Remedy& named : options_in(diagnostic.how)) {
      if (named.option == "max-unroll" && named.value.empty()) {
        add({named.option, "", "N", false});  // The loop may have no bound at all.
        continue;
      }
      for (Remedy& remedy : in_full(std::move(named))) {
        remedy.is_needed = is_needed;
        add(std::move(remedy));
        has_remedy = true;
      }
    }
    return has_remedy;
  }

  /// The options that one which is advised stands for, or brings with it.
  std::vector<Remedy> in_full(Remedy advised) const {
    if (advised.option != "flatten-io") {
      return advised.value.empty() ? open_sizes_ : std::vector{std::move(advised)};
    }
    std::vector<Remedy> options{std::move(advised)};
    for (const Report::Input& input : report_.inputs) {
      if (input.is_list && !workspace_.target.dynamic_shapes) {
        options.push_back({"length", input.name, "N"});
      }
    }
    return options;
  }

  void add(Remedy remedy) {
    const auto [index, is_new] = indices_.try_emplace({remedy.option, remedy.name}, all_.size());
    if (is_new) return all_.push_back(std::move(remedy));
    Remedy& known = all_[index->second];
    // The most trips serve every loop, and a model that has run did so with onnxruntime's keepdims.
    const bool is_better = remedy.option == "max-unroll"
                               ? std::pair(remedy.value.size(), remedy.value) >
                                     std::pair(known.value.size(), known.value)
                               : remedy.value == "onnxruntime";
    if (remedy.is_needed && (is_better || !known.is_needed)) known = std::move(remedy);
  }

  const Report& report_;
  const emit::Workspace& workspace_;
  std::vector<Remedy> open_sizes_;
  std::vector<Remedy> all_;
  std::map<std::pair<std::string, std::string>, size_t> indices_;  // By option and name.
};

}  // namespace

std::vector<Report::Input> describe_inputs(const ir::Model& model) {
  std::vector<Report::Input> inputs;
  for (const ir::Port& port : ir::feedable_inputs(model)) {
    const ir::StoredType& type = port.declaration->type;
    Report::Input& input =
        inputs.emplace_back(Report::Input{.name = port.value->name,
                                          .type = std::string(name_of(type.element)),
                                          .is_list = type.is_sequence,
                                          .is_optional = type.is_optional,
                                          .has_default = port.value->initializer != nullptr});
    if (!type.shape) continue;
    input.shape.emplace();
    for (const ir::StoredDim& dim : *type.shape) input.shape->push_back(describe(dim));
  }
  return inputs;
}

void advise_values(Report& report, emit::Workspace& workspace) {
  std::map<std::string, Diagnostic*> obstacles;
  for (Diagnostic& obstacle : report.remaining) {
    const bool is_about_data =
        obstacle.code == "target.data-shape" ||
        (obstacle.code == "target.form" && obstacle.what.ends_with("from data"));
    if (is_about_data) obstacles.emplace(obstacle.node, &obstacle);
  }
  if (obstacles.empty()) return;
  emit::Builder b(workspace, workspace.model.graph);
  ir::for_each_node(*workspace.model.graph, [&](const ir::Node& node) {
    const auto found = obstacles.find(ir::path_of(node));
    if (found == obstacles.end() || workspace.is_legal(node)) return;
    if (const std::string pins = value_pins(b, node); !pins.empty()) {
      found->second->how = fmt::format("pass {}, if that is the same in every run", pins);
    }
    obstacles.erase(found);
  });
}

std::vector<Remedy> find_remedies(const Report& report, const emit::Workspace& workspace) {
  return Remedies(report, workspace).find();
}

}  // namespace cleave::pipeline
