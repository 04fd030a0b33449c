cleave_add_library(graph USES cleave::base)
