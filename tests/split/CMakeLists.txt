cleave_add_test(split SOURCES rules_test.cpp USES cleave::split)
