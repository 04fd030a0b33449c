#include "verify/library.h"

#include "os/library.h"
#include "os/paths.h"
#include "os/process.h"

namespace cleave::verification {
namespace {

namespace fs = std::filesystem;

/// The working directory is taken off the path, as it may hold anything that came with a model.
constexpr const char* kQuestion =
    "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u;"
    "print(u.find_spec('onnxruntime').submodule_search_locations[0] + '/capi')";

/// Python 3.13.0 imports from that directory before it runs any code, and 3.10 refuses -P. So an
/// isolated Python starts the one that is asked, with the variable that stands for that option.
constexpr const char* kAsker =
    "import os, subprocess, sys; os.environ['PYTHONSAFEPATH'] = '1'; sys.stdout.buffer.write("
    "subprocess.check_output([sys.executable, '-X', 'utf8', '-c', sys.argv[1]]))";

/// Asks the Python in a folder or, for an empty one, on the PATH. Windows calls it `python`.
fs::path ask_python_in(const fs::path& folder) {
  for (const char* name : {"python3", "python"}) {
    std::string answer =
        os::first_line_of({(folder / name).string(), "-I", "-c", kAsker, kQuestion});
    if (!answer.empty()) return answer;
  }
  return {};
}

}  // namespace

fs::path find_onnxruntime(const fs::path& hint) {
  // pip puts the program beside the interpreter or, from a self-contained wheel, among the
  // packages.
  const fs::path folder = os::own_program().parent_path();
  const fs::path sibling = folder.parent_path() / "onnxruntime/capi";
  fs::path place = hint;
  if (place.empty())
    place =
        folder.extension() == ".scripts" && fs::exists(sibling) ? sibling : ask_python_in(folder);
  if (place.empty()) place = ask_python_in({});
  std::string name = os::library_file("onnxruntime", 1);
  if (place.empty()) return name;
  if (fs::is_directory(place)) {
    // The Python package's has a longer version in its name.
    const std::string stem = name.substr(0, name.find('.') + 1);
    for (const fs::path& file : fs::directory_iterator(place)) {
      const bool is_library = file.extension() == fs::path(name).extension() ||
                              file.filename().string().starts_with(stem + "so");
      if (is_library && file.filename().string().starts_with(stem)) return os::absolute_path(file);
    }
  }
  return os::absolute_path(place);
}

}  // namespace cleave::verification
