# The examples and the example plugins, compiled against the headers of release 0.1.0 and run with this
# library. include/ is a copy of those headers, and never changes.
set(examples ${PROJECT_SOURCE_DIR}/examples)
set(demo ${examples}/demo)
include_directories(BEFORE include)

function(add_released_example name)
  add_executable(released_${name} ${examples}/${name}.c)
  target_link_libraries(released_${name} PRIVATE nncore m)
  add_test(NAME released/${name} COMMAND released_${name} ${ARGN})
endfunction()

add_released_example(mixed_targets)
add_released_example(streaming)
if(NOT TARGET nncore-run)
  return()
endif()

add_released_example(classify ${demo}/fashion.onnx ${demo}/sample.png)
target_link_libraries(released_classify PRIVATE ${STB_LIBRARY})
set_tests_properties(released/classify PROPERTIES PASS_REGULAR_EXPRESSION "^class 9,")

foreach(plugin planner_firstfit backend_example)
  add_library(released_${plugin} MODULE ${examples}/plugin/${plugin}.c)
  set_target_properties(released_${plugin} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME released/${plugin} COMMAND nncore-run verify-plugin $<TARGET_FILE:released_${plugin}> --time-limit 300)
  set_tests_properties(released/${plugin} PROPERTIES LABELS slow)
endforeach()
