cleave_add_library(split SOURCES layout.cpp pieces.cpp rules.cpp USES cleave::base)
