cleave_add_library(graph SOURCES model.cpp names.cpp order.cpp prune.cpp USES cleave::base)
