cleave_add_test(storage SOURCES storage_test.cpp USES cleave::cleave)
