# The helpers that each folder's CMakeLists.txt calls.

function(cleave_configure target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  # GCC sees uninitialized reads in std::optional and std::variant that are not there.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endfunction()

# Fails the target's build if a file of its folder includes from a folder that it does not use.
function(cleave_check_layers target)
  file(RELATIVE_PATH folders ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  foreach(used IN LISTS ARGN)
    if(used MATCHES "^cleave::")
      get_target_property(inherited ${used} CLEAVE_FOLDERS)
      list(APPEND folders ${inherited})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES folders)
  set_target_properties(${target} PROPERTIES CLEAVE_FOLDERS "${folders}")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.h *.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
  add_custom_command(OUTPUT ${target}.layers DEPENDS ${files} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" "-DFOLDERS=${folders}"
            -DROOT=${PROJECT_SOURCE_DIR}/src -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${target}.layers)
  target_sources(${target} PRIVATE ${target}.layers)
endfunction()

# cleave_add_library(name SOURCES ... USES ...) makes cleave::name, a part of cleave::cleave.
# Without SOURCES it is all of the folder.
function(cleave_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;USES")
  set(target cleave_${name})
  if(NOT ARG_SOURCES)
    file(GLOB_RECURSE ARG_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(${target} STATIC ${ARG_SOURCES})
  add_library(cleave::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  cleave_configure(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_libraries(${target} PUBLIC ${ARG_USES})
  target_link_libraries(cleave INTERFACE ${target})
  install(TARGETS ${target} EXPORT cleave COMPONENT library)
  cleave_check_layers(${target} ${ARG_USES})
endfunction()

# cleave_add_test(name SOURCES ... USES ...) makes one GoogleTest program.
function(cleave_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;USES")
  add_executable(${name}_test ${ARG_SOURCES})
  cleave_configure(${name}_test)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${ARG_USES} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

# Stops with the command that installs a dependency, unless `found` is true.
function(cleave_require found package)
  if(NOT ${found})
    message(FATAL_ERROR "Cleave needs ${package}. On Debian or Ubuntu: apt-get install ${package}\n"
                        "In a checkout, `make setup` installs everything. Without Debian "
                        "or root, see docs/install.md.")
  endif()
endfunction()
