cleave_add_library(os SOURCES library.cpp process.cpp USES cleave::base)
target_link_libraries(cleave_os PRIVATE ${CMAKE_DL_LIBS})
