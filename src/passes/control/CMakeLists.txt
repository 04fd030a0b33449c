cleave_add_library(control USES cleave::specialize)
