cleave_add_library(arrays USES cleave::base)
