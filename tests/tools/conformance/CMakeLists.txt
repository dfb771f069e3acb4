# ONNX's own node tests, through nncore-run.

if(NOT TARGET nncore-run)
  return()
endif()

foreach(target reference cpu)
  add_test(NAME onnx_suite/${target}
           COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/debian_suite.sh ${NNCORE_SHARED_DIR}/onnx_suite.txt
                   ${PROJECT_SOURCE_DIR}/docs/conformance.md ${target} ${CMAKE_CROSSCOMPILING_EMULATOR}
                   $<TARGET_FILE:nncore-run>)
  set_tests_properties(onnx_suite/${target} PROPERTIES SKIP_RETURN_CODE 77
                                                       ENVIRONMENT NNCORE_CONFIG=${PROJECT_BINARY_DIR}/etc/nncore.ini)
endforeach()
