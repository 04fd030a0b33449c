cleave_add_library(sequences USES cleave::control)
