cleave_add_library(specialize USES cleave::rewrite)
