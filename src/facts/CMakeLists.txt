cleave_add_library(facts
  SOURCES dims.cpp elementwise_rules.cpp indexing_rules.cpp inference.cpp layout_rules.cpp
          network_rules.cpp rule.cpp split_node.cpp
  USES cleave::graph cleave::split)
