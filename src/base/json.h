// For the parts that write JSON; the rest of `base` does not depend on it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "cleave/diagnostic.h"

namespace cleave {

using Json = nlohmann::ordered_json;

inline void to_json(Json& json, const Diagnostic& diagnostic) {
  json = {{"code", diagnostic.code}, {"what", diagnostic.what}, {"why", diagnostic.why},
          {"how", diagnostic.how},   {"file", diagnostic.file}, {"node", diagnostic.node}};
}

/// Plain ASCII, whatever bytes the names in it have.
inline std::string dump(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace);
}

}  // namespace cleave
