file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(kernel_harness OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(kernel_harness PUBLIC plugin_cpu m)

# The harness over the levels that a source file lists, whose kernels are in the libraries that follow.
function(add_kernel_harness program test levels)
  add_executable(${program} ${PROJECT_SOURCE_DIR}/${levels})
  target_link_libraries(${program} PRIVATE kernel_harness ${ARGN})
  add_test(NAME ${test} COMMAND ${program} --check)
  set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

if(TARGET kernels_avx2)
  add_kernel_harness(nncore-kernels kernel_harness plugins/backend_x86/levels.c
                     kernels_avx2 kernels_avx512 blocks_avx2 product_avx2 product_avxvnni product_avx512vnni)
elseif(TARGET kernels_neon)
  add_kernel_harness(nncore-kernels kernel_harness plugins/backend_neon/levels.c
                     kernels_neon blocks_neon product_neon product_dotprod product_i8mm)
endif()
if(TARGET kernels_emulated)
  add_kernel_harness(emulated-kernels kernel_harness_emulated tests/plugins/cpu/emulated/levels.c
                     kernels_emulated blocks_avx2 emulated_avxvnni emulated_avx512vnni)
endif()
