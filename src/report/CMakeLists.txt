cleave_add_library(report
  SOURCES printer.cpp verdict.cpp
  USES cleave::base $<BUILD_INTERFACE:cleave_json>)
