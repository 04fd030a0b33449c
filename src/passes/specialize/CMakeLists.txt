cleave_add_library(specialize USES cleave::os cleave::rewrite)
