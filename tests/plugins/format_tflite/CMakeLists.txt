nncore_add_test(format_tflite SOURCES reading.c)

# generator/make_cases.py writes these folders.
file(GLOB settings ${CMAKE_CURRENT_SOURCE_DIR}/cases/*/data.json)
list(TRANSFORM settings REPLACE "/data.json$" "" OUTPUT_VARIABLE cases)
foreach(target cpu reference)
  add_test(NAME format_tflite_operators_${target} COMMAND nncore-run check --target ${target} ${cases})
  set_tests_properties(format_tflite_operators_${target} PROPERTIES
                       PASS_REGULAR_EXPRESSION "[1-9][0-9]* passed, 0 failed, 0 skipped"
                       FAIL_REGULAR_EXPRESSION "Sanitizer")
endforeach()
