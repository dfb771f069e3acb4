file(GLOB sources CONFIGURE_DEPENDS *.c)
nncore_add_test(cpu SOURCES ${sources})

if(NOT TARGET backend_x86)
  return()
endif()

# Each instruction level gets the same tests: AVX2 even where there is more, and AVX-512 through
# SIMDe even where there is less.
function(add_cpu_level_test name settings)
  add_test(NAME ${name} COMMAND test_cpu)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS slow ENVIRONMENT "${settings}")
endfunction()
add_cpu_level_test(cpu_avx2 NNCORE_TEST_SETTING=plugin.x86.isa=avx2)

find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h)
if(SIMDE_INCLUDE_DIR AND NOT NNCORE_SANITIZE)
  nncore_add_cpu_kernels(kernels_emulated backend_x86/avx512.h -O1 -mavx2 -mfma -Wno-psabi -DEMULATE_AVX512)
  target_include_directories(kernels_emulated PRIVATE emulated)
  add_library(backend_emulated MODULE emulated/plugin.c)
  set_target_properties(backend_emulated PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(backend_emulated PRIVATE plugin_cpu kernels_emulated)
  add_cpu_level_test(cpu_avx512
    "NNCORE_TEST_SETTING=plugin.emulated.file=$<TARGET_FILE:backend_emulated>;NNCORE_TEST_TARGET=emulated")
else()
  add_test(NAME cpu_avx512 COMMAND sh -c "echo 'skipped: needs SIMDe and a build without sanitizers'; exit 77")
  set_tests_properties(cpu_avx512 PROPERTIES SKIP_RETURN_CODE 77 LABELS slow)
endif()
