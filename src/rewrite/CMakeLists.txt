cleave_add_library(rewrite USES cleave::emit)
