#include "os/terminal.h"

#include <fcntl.h>
#include <io.h>

#include "os/file_calls.h"
#include "os/paths.h"
#include "os/windows/handles.h"

namespace cleave::os {
namespace {

HANDLE handle_of(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
}

}  // namespace

void prepare_output() {
  for (std::FILE* stream : {stdout, stderr}) {
    DWORD mode = 0;
    if (GetConsoleMode(handle_of(stream), &mode)) {
      SetConsoleMode(handle_of(stream),
                     mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    } else {
      _setmode(_fileno(stream), _O_BINARY);  // A report has the same bytes on every system.
    }
  }
}

/// `_isatty` would count NUL.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode);
}

bool is_standard_output(const std::filesystem::path& path) {
  if (is_stream(path)) return false;
  const Descriptor output = windows::copy_of(handle_of(stdout));
  const std::optional<FileVersion> standard = calls::version_of(output);
  const std::optional<FileVersion> named = calls::version_at(path);
  return standard && named && standard->is_regular && standard->device == named->device &&
         standard->inode == named->inode;
}

}  // namespace cleave::os
