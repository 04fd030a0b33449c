find_library(MINIZIP_LIBRARY minizip)
cleave_require(MINIZIP_LIBRARY libminizip-dev)

cleave_add_library(verify
  SOURCES compare.cpp flat_lists.cpp given_inputs.cpp library.cpp npz.cpp numbers.cpp
          random_inputs.cpp runtime.cpp sizes.cpp subject.cpp test_data.cpp trials.cpp
          values.cpp verify.cpp
          convert.cpp
  USES cleave::pipeline cleave::os $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_link_libraries(cleave_verify PRIVATE ${MINIZIP_LIBRARY})
