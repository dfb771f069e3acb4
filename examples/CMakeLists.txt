# Each example checks its own result, and runs under ctest. plugin/ is a project of its own.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
set(demo ${CMAKE_CURRENT_SOURCE_DIR}/demo)

function(add_example name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE nncore::nncore m)
  add_test(NAME example_${name} COMMAND ${name} ${ARGN})
endfunction()

add_example(mixed_targets)
add_example(streaming)

# It needs a published model, so tests/tools/models runs it.
add_executable(detect_frames detect_frames.c)
target_link_libraries(detect_frames PRIVATE nncore::nncore m)

find_library(STB_LIBRARY stb)
if(STB_LIBRARY)
  add_example(classify ${demo}/fashion.onnx ${demo}/sample.png)
  target_link_libraries(classify PRIVATE ${STB_LIBRARY})
  set_tests_properties(example_classify PROPERTIES PASS_REGULAR_EXPRESSION "^class 9,")
endif()
