cleave_add_library(partition USES cleave::legalize)
