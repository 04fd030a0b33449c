# The libraries that can be used as headers alone: fmt, nlohmann-json, CLI11 and protozero.

# Makes `target` for the headers in the folder of `header`. They suit every system, so they may be
# the host's. They are copied, since a cross compiler must not see the headers that lie beside them.
function(cleave_find_headers target header package)
  get_filename_component(folder ${header} DIRECTORY)
  string(TOUPPER ${folder}_INCLUDE_DIR place)
  find_path(${place} ${header} NO_CMAKE_FIND_ROOT_PATH
    HINTS $ENV{CONDA_PREFIX}/lib/node_modules/${folder}/include  # As environment.yml has it.
    PATHS /usr/local/include /usr/include)
  cleave_require(${place} ${package})
  set(include_dir ${${place}})
  if(CMAKE_CROSSCOMPILING)
    set(include_dir ${PROJECT_BINARY_DIR}/headers)
    file(COPY ${${place}}/${folder} DESTINATION ${include_dir})
  endif()
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${include_dir})
endfunction()

if(CLEAVE_HEADER_ONLY)
  cleave_find_headers(cleave_fmt fmt/format.h libfmt-dev)
  target_compile_definitions(cleave_fmt INTERFACE FMT_HEADER_ONLY)
  set(CLEAVE_FMT $<BUILD_INTERFACE:cleave_fmt>)
else()
  find_package(fmt 9 QUIET)
  cleave_require(fmt_FOUND libfmt-dev)
  set(CLEAVE_FMT fmt::fmt)
endif()
cleave_find_headers(cleave_json nlohmann/json.hpp nlohmann-json3-dev)
if(CLEAVE_REWRITER)
  cleave_find_headers(cleave_cli11 CLI/CLI.hpp libcli11-dev)
  cleave_find_headers(cleave_protozero protozero/pbf_reader.hpp libprotozero-dev)
endif()
