#include "verify/library.h"

#include "os/process.h"

namespace cleave::verification {
namespace {

namespace fs = std::filesystem;

/// The working directory is taken off the path, as it may hold anything that came with a model.
constexpr const char* kQuestion =
    "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u;"
    "print(u.find_spec('onnxruntime').submodule_search_locations[0] + '/capi')";

fs::path ask(const fs::path& python) { return os::first_line_of(python, {"-c", kQuestion}); }

}  // namespace

fs::path find_onnxruntime(const fs::path& hint) {
  // pip puts the program beside the interpreter or, from a self-contained wheel, among the
  // packages.
  const fs::path folder = os::own_program().parent_path();
  const fs::path sibling = folder.parent_path() / "onnxruntime/capi";
  fs::path place = hint;
  if (place.empty())
    place =
        folder.extension() == ".scripts" && fs::exists(sibling) ? sibling : ask(folder / "python3");
  if (place.empty()) place = ask("python3");
  if (place.empty()) return "libonnxruntime.so.1";
  if (fs::is_directory(place)) {
    for (const fs::path& file : fs::directory_iterator(place)) {
      if (file.filename().string().starts_with("libonnxruntime.so")) return fs::absolute(file);
    }
  }
  return fs::absolute(place);
}

}  // namespace cleave::verification
