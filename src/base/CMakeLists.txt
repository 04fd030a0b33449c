cleave_add_library(base SOURCES diagnostic.cpp element_type.cpp suggest.cpp text.cpp USES ${CLEAVE_FMT})
