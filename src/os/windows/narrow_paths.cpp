// MinGW's std::filesystem::path gives strings as UTF-8, but in GCC 12 reads them with mbrtowc,
// which its C library has for no such encoding. The linker sends those calls here.
#include <cwchar>

#include "os/windows/handles.h"

/// A character that takes two UTF-16 units takes two calls, and the second consumes its last byte.
extern "C" size_t __wrap_mbrtowc(wchar_t* unit, const char* text, size_t size, mbstate_t* state) {
  wchar_t& pending = *reinterpret_cast<wchar_t*>(state);
  wchar_t units[2] = {std::exchange(pending, L'\0')};
  size_t length = 1;
  if (units[0] == L'\0') {
    const auto lead = static_cast<unsigned char>(*text);
    length = std::min<size_t>(size, lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4);
    MultiByteToWideChar(CP_UTF8, 0, text, static_cast<int>(length), units, 2);
    pending = units[1];
  }
  if (unit) *unit = units[0];
  return pending == L'\0' ? length : length - 1;
}
