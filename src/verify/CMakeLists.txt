find_library(MINIZIP_LIBRARY minizip)
cleave_require(MINIZIP_LIBRARY libminizip-dev)

cleave_add_library(verify
  SOURCES compare.cpp comparison.cpp convert.cpp coverage.cpp draw.cpp editor.cpp evidence.cpp
          flat_lists.cpp flat_ports.cpp formula.cpp given_inputs.cpp input_space.cpp interface.cpp
          isolated_engine.cpp library.cpp npz.cpp onnxruntime.cpp pair.cpp
          rounding.cpp search.cpp seeds.cpp sizing.cpp subject.cpp survey.cpp test_data.cpp
          values.cpp verify.cpp
  USES cleave::pipeline cleave::os)
target_link_libraries(cleave_verify PRIVATE ${MINIZIP_LIBRARY})
