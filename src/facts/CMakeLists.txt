cleave_add_library(facts USES cleave::arrays cleave::graph cleave::split)
