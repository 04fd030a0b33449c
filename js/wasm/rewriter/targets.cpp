#include "cleave/targets.h"

#include "base/json.h"

/// The rows of `cleave targets` as JSON, for the page to offer.
extern "C" const char* cleave_targets() {
  static const std::string text = [] {
    cleave::Json rows = cleave::Json::array();
    for (const cleave::Target& target : cleave::targets()) {
      rows.push_back(
          {{"name", target.name}, {"engine", target.engine}, {"tested", target.is_tested}});
    }
    return rows.dump();
  }();
  return text.c_str();
}
