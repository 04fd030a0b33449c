cleave_add_library(facts
  SOURCES dims.cpp inference.cpp rule.cpp split_node.cpp
          attention_rules.cpp elementwise_rules.cpp indexing_rules.cpp layout_rules.cpp
          network_rules.cpp product_rules.cpp reduction_rules.cpp resampling_rules.cpp
          reshape_rules.cpp signal_rules.cpp source_rules.cpp window_rules.cpp
  USES cleave::graph cleave::split)
