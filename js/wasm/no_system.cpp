// What the C++ library would ask of a system, for the modules that import nothing.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

void emscripten_notify_memory_growth(unsigned /*memory*/) {}

[[noreturn]] void __abort_message(const char* /*format*/, ...) { __builtin_trap(); }

[[noreturn]] void abort() noexcept { __builtin_trap(); }

}  // extern "C"

[[noreturn]] void verbose_abort(const char* format,
                                ...) asm("_ZNSt3__222__libcpp_verbose_abortEPKcz");
void verbose_abort(const char* /*format*/, ...) { __builtin_trap(); }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
