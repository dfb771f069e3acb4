if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  return()
endif()

# The kernels give their own order of instructions; GCC's early scheduling only makes them spill.
nncore_add_cpu_kernels(kernels_neon backend_neon/neon.h $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
nncore_add_int8_kernels(blocks_neon BLOCKS backend_neon/int8/blocks.h)
nncore_add_int8_kernels(product_neon PRODUCT backend_neon/int8/neon.h)
nncore_add_int8_kernels(product_dotprod PRODUCT backend_neon/int8/dotprod.h -march=armv8.2-a+dotprod)
nncore_add_int8_kernels(product_i8mm PRODUCT backend_neon/int8/i8mm.h -march=armv8.2-a+dotprod+i8mm)

nncore_add_plugin(backend_neon)
target_link_libraries(backend_neon PRIVATE plugin_cpu kernels_neon blocks_neon product_neon product_dotprod product_i8mm)
