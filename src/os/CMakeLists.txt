cleave_add_library(os USES cleave::base)
target_link_libraries(cleave_os PRIVATE ${CMAKE_DL_LIBS})
