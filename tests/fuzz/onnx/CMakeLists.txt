# The seeds are some of the models that the tests write when NNCORE_SEED_DIR names a folder.
nncore_add_fuzzer(onnx SOURCES ../model.c)

# Every build compiles the mutator, but only libFuzzer can call it.
add_library(onnx_mutator OBJECT mutator.c ${PROJECT_SOURCE_DIR}/plugins/common/protobuf.c ../../support/proto.c)
target_include_directories(onnx_mutator PRIVATE ${PROJECT_SOURCE_DIR}/plugins ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(onnx_mutator PRIVATE nncore_headers)
if(NNCORE_SANITIZE MATCHES fuzzer)
  target_link_libraries(fuzz_onnx PRIVATE onnx_mutator)
endif()
