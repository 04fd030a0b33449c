cleave_add_test(copier SOURCES copier_test.cpp USES cleave::cpu hwy::hwy)
target_compile_definitions(copier_test PRIVATE $<TARGET_PROPERTY:cleave_cpu,COMPILE_DEFINITIONS>)
cleave_add_test(plan SOURCES plan_test.cpp USES cleave::cpu)
cleave_add_test(threads SOURCES threads_test.cpp USES cleave::cpu)
