# The folder's own files serve every system. `posix` leaves to a dialect what POSIX does not settle.
set(posix posix/files.cpp posix/library.cpp posix/memory.cpp posix/terminal.cpp posix/threads.cpp)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(side ${posix} posix/process.cpp linux/dialect.cpp linux/shortcuts.cpp)
elseif(APPLE)
  set(side ${posix} posix/process.cpp macos/dialect.cpp posix/no_shortcuts.cpp)
elseif(EMSCRIPTEN)
  set(side ${posix} emscripten/process.cpp emscripten/dialect.cpp posix/no_shortcuts.cpp)
elseif(WIN32)
  file(GLOB side CONFIGURE_DEPENDS windows/*.cpp)
else()
  message(FATAL_ERROR "src/os has no side for ${CMAKE_SYSTEM_NAME}")
endif()

cleave_add_library(os SOURCES channel.cpp input_file.cpp output_file.cpp ${side} USES cleave::base)
target_link_libraries(cleave_os PRIVATE ${CMAKE_DL_LIBS})
if(MINGW)  # For windows/narrow_paths.cpp.
  target_link_options(cleave_os INTERFACE LINKER:--wrap=mbrtowc,--undefined=__wrap_mbrtowc)
endif()
