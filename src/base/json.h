// For the parts that write JSON; the rest of `base` does not depend on it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "cleave/diagnostic.h"

namespace cleave {

using Json = nlohmann::ordered_json;

template <typename AnyJson>
void to_json(AnyJson& json, const Diagnostic& diagnostic) {
  json = {{"code", diagnostic.code}, {"what", diagnostic.what}, {"why", diagnostic.why},
          {"how", diagnostic.how},   {"file", diagnostic.file}, {"node", diagnostic.node}};
}

inline void from_json(const nlohmann::json& json, Diagnostic& diagnostic) {
  diagnostic = {json.at("code"), json.at("what"), json.at("why"),
                json.at("how"),  json.at("file"), json.at("node")};
}

/// Plain ASCII, whatever bytes the names in it have.
inline std::string dump(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace);
}

}  // namespace cleave
