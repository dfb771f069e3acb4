if(NOT TARGET backend_opencl OR NOT NNCORE_BACKEND_OPENCL)
  return()
endif()
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)

add_library(opencl_harness STATIC harness.c)
target_link_libraries(opencl_harness PUBLIC test_support Threads::Threads)
target_include_directories(opencl_harness PUBLIC ${PROJECT_SOURCE_DIR}/plugins/backend_opencl)
target_compile_definitions(opencl_harness PUBLIC CL_TARGET_OPENCL_VERSION=120)
add_dependencies(opencl_harness backend_opencl)

# On whichever device the machine has. Building their programs takes most of the time.
foreach(name gemm operators extremes graphs language)
  nncore_add_test(opencl_${name} SOURCES test_${name}.c LIBRARIES opencl_harness OpenCL::OpenCL LABELS opencl slow)
endforeach()

function(add_opencl_script name script)
  add_test(NAME opencl_${name} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(opencl_${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "opencl;slow"
                                                 ENVIRONMENT NNCORE_CONFIG=${PROJECT_BINARY_DIR}/etc/nncore.ini)
endfunction()

if(TARGET nncore-run)
  add_opencl_script(models models.sh ${NNCORE_SHARED_DIR}/models/onnx_vision ${PROJECT_BINARY_DIR}/tests/opencl
                    ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:nncore-run>)
  if(NOT CMAKE_CROSSCOMPILING)
    add_opencl_script(no_loader no_loader.sh $<TARGET_FILE:nncore-run> ${PROJECT_SOURCE_DIR}/examples/demo/fashion.onnx)
  endif()
endif()

# On Oclgrind, which builds faster than PoCL but runs slowly, and so takes a share of the rounds.
add_executable(test_opencl_tiles test_tiles.c)
target_link_libraries(test_opencl_tiles PRIVATE opencl_harness nncore)
if(NOT CMAKE_CROSSCOMPILING)
  foreach(name gemm operators extremes language tiles)
    add_opencl_script(oclgrind_${name} oclgrind.sh 0.3 $<TARGET_FILE:test_opencl_${name}>)
  endforeach()
endif()

# On a driver of our own, which needs no device.
add_library(opencl_mock SHARED mock_icd.c)
target_link_libraries(opencl_mock PUBLIC nncore_headers)
target_include_directories(opencl_mock PUBLIC ${OpenCL_INCLUDE_DIRS})
target_compile_definitions(opencl_mock PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_compile_options(opencl_mock PRIVATE -Wno-unused-parameter)
set_target_properties(opencl_mock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

add_library(opencl_mock_harness OBJECT mock_harness.c)
target_link_libraries(opencl_mock_harness PUBLIC OpenCL::OpenCL opencl_harness opencl_mock)
target_compile_definitions(opencl_mock_harness PRIVATE MOCK_ICD="$<TARGET_FILE:opencl_mock>")

foreach(name devices failures sources tuner verifier)
  nncore_add_test(opencl_${name} SOURCES test_${name}.c LIBRARIES opencl_mock_harness LABELS opencl)
endforeach()
find_program(CLANG_PROGRAM clang)
target_compile_definitions(test_opencl_sources PRIVATE CLANG="${CLANG_PROGRAM}"
                                                       KERNELS="${PROJECT_SOURCE_DIR}/plugins/backend_opencl/kernels")
