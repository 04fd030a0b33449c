cleave_add_library(legalize USES cleave::sequences)
