// Hard links let a failed save put back the files that it replaced. Emscripten's always fail.
#include <unistd.h>

#include <cerrno>

extern "C" bool cleave_link(const char* from, const char* to);

extern "C" int link(const char* from, const char* to) {
  if (cleave_link(from, to)) return 0;
  errno = EPERM;
  return -1;
}
