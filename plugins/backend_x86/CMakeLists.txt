if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  return()
endif()

# Only the kernels get these flags: the code that asks the processor what it has must run on any.
nncore_add_cpu_kernels(kernels_avx2 backend_x86/avx2.h -mavx2 -mfma -mf16c)
nncore_add_cpu_kernels(kernels_avx512 backend_x86/avx512.h -mavx512f -mfma)
nncore_add_int8_kernels(blocks_avx2 BLOCKS backend_x86/int8/blocks_avx2.h -mavx2)
nncore_add_int8_kernels(blocks_avx512 BLOCKS backend_x86/int8/blocks_avx512.h -mavx512bw -mavx512vl -mavx512vbmi)
nncore_add_int8_kernels(product_avx2 PRODUCT backend_x86/int8/avx2.h -mavx2 -mfma -mf16c)
nncore_add_int8_kernels(product_avxvnni PRODUCT backend_x86/int8/avxvnni.h -mavx2 -mfma -mf16c -mavxvnni)
nncore_add_int8_kernels(product_avx512vnni PRODUCT backend_x86/int8/avx512vnni.h -mavx512bw -mavx512vl -mavx512vnni)

add_library(cpu_kernels INTERFACE)
target_link_libraries(cpu_kernels INTERFACE kernels_avx2 kernels_avx512 blocks_avx2 blocks_avx512 product_avx2
                                            product_avxvnni product_avx512vnni)

nncore_add_plugin(backend_x86)
target_link_libraries(backend_x86 PRIVATE plugin_cpu cpu_kernels)
