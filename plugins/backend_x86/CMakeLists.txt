if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  return()
endif()

# Only the kernels get these flags: the code that asks the processor what it has must run on any.
nncore_add_cpu_kernels(kernels_avx2 backend_x86/avx2.h -mavx2 -mfma)
nncore_add_cpu_kernels(kernels_avx512 backend_x86/avx512.h -mavx512f -mfma)

nncore_add_plugin(backend_x86)
target_link_libraries(backend_x86 PRIVATE plugin_cpu kernels_avx2 kernels_avx512)
