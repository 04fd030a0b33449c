cleave_add_test(verify SOURCES engine_test.cpp USES cleave::verify)
