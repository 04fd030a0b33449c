cleave_add_library(os
  SOURCES descriptor.cpp input_file.cpp library.cpp memory.cpp output_file.cpp process.cpp
          terminal.cpp threads.cpp
  USES cleave::base)
target_link_libraries(cleave_os PRIVATE ${CMAKE_DL_LIBS})
