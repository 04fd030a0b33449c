find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

# cleave_add_module(name SOURCES ... USES ...) makes the extension module cleave.name.
function(cleave_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;USES")
  nanobind_add_module(${name} NB_SUPPRESS_WARNINGS NOMINSIZE ${ARG_SOURCES})
  cleave_configure(${name})
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  install(TARGETS ${name} LIBRARY DESTINATION cleave COMPONENT python)
endfunction()

cleave_add_module(_kernels
  SOURCES bindings/arrays.cpp bindings/kernels.cpp bindings/outputs.cpp bindings/sizes.cpp
          bindings/webgpu_hook.cpp
  USES cleave::cpu Python::NumPy)

cleave_add_module(_rewriter SOURCES bindings/rewriter.cpp bindings/verify.cpp USES cleave::verify)

if(TARGET cleave::webgpu)
  cleave_add_module(_webgpu SOURCES bindings/webgpu_module.cpp USES cleave::webgpu)
  set_target_properties(_webgpu PROPERTIES INSTALL_RPATH $ORIGIN)
  install(IMPORTED_RUNTIME_ARTIFACTS Wgpu::Wgpu LIBRARY DESTINATION cleave COMPONENT python)
endif()
