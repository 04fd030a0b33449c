cleave_add_library(emit USES cleave::facts)
