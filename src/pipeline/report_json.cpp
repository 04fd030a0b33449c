// The report, for a program.
#include "base/json.h"
#include "cleave/report.h"

namespace cleave {
namespace {

Json json_of(const Report::Input::Extent& extent) {
  if (const auto* size = std::get_if<int64_t>(&extent)) return *size;
  if (const auto* name = std::get_if<std::string>(&extent)) return *name;
  return nullptr;
}

Json json_of(const Report::Input& input) {
  Json json{{"name", input.name},
            {"type", input.type},
            {"shape", nullptr},
            {"sequence", input.is_list},
            {"optional", input.is_optional},
            {"default", input.has_default}};
  if (!input.shape) return json;
  Json& shape = json["shape"] = Json::array();
  for (const Report::Input::Extent& extent : *input.shape) shape.push_back(json_of(extent));
  return json;
}

Json json_of(const Report::Crossing& tensor) {
  Json json{{"name", tensor.name}, {"type", tensor.type}, {"shape", nullptr}};
  if (!tensor.shape) return json;
  Json& shape = json["shape"] = Json::array();
  for (const auto& extent : *tensor.shape) shape.push_back(extent ? Json(*extent) : Json());
  return json;
}

Json json_of(const Report::Rest& rest) {
  Json json{{"cut", rest.is_cut},
            {"causes", rest.causes},
            {"crossing", Json::array()},
            {"engine_nodes", rest.engine_nodes},
            {"rest_nodes", rest.rest_nodes},
            {"engine_bytes", rest.engine_bytes},
            {"rest_bytes", rest.rest_bytes},
            {"engine_share", rest.engine_share()}};
  for (const Report::Crossing& tensor : rest.crossing) json["crossing"].push_back(json_of(tensor));
  return json;
}

}  // namespace

std::string to_json(const Report& report) {
  Json json{{"complete", report.is_complete()},
            {"target", report.target},
            {"changed", report.is_changed},
            {"inputs", Json::array()},
            {"operators", Json::array()},
            {"sequences", Json::array()},
            {"notes", report.notes},
            {"remaining", report.remaining},
            {"remedies", Json::array()}};
  for (const Report::Input& input : report.inputs) json["inputs"].push_back(json_of(input));
  for (const auto& [op, before, after] : report.operators) {
    json["operators"].push_back({{"op", op}, {"before", before}, {"after", after}});
  }
  for (const auto& [name, node, form, advice] : report.sequences) {
    json["sequences"].push_back(
        {{"name", name}, {"node", node}, {"form", form}, {"advice", advice}});
  }
  for (const auto& [option, name, value, is_needed] : report.remedies) {
    json["remedies"].push_back(
        {{"option", option}, {"name", name}, {"value", value}, {"needed", is_needed}});
  }
  if (!report.command.empty()) json["command"] = report.command;
  if (report.rest) json["rest"] = json_of(*report.rest);
  if (report.verdict) json["verdict"] = Json::parse(to_json(*report.verdict));
  return dump(json);
}

std::string error_to_json(const Diagnostic& error) { return dump({{"error", error}}); }

}  // namespace cleave
