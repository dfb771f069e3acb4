if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|armv[78]")
  return()
endif()

# The kernels give their own order of instructions; GCC's early scheduling only makes them spill.
set(flags $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
set(byte_flags ${flags})
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # GCC gives C's operators on vectors of floats to ARMv7's NEON only if it may flush denormals, as
  # that unit does. Those cannot change a rounded byte.
  list(APPEND flags -mfpu=neon)
  set(byte_flags ${flags} -funsafe-math-optimizations -fno-associative-math -fno-reciprocal-math -fsigned-zeros)
endif()
nncore_add_cpu_kernels(kernels_neon backend_neon/neon.h ${flags})
nncore_add_int8_kernels(blocks_neon BLOCKS backend_neon/int8/blocks.h ${byte_flags})
nncore_add_int8_kernels(product_neon PRODUCT backend_neon/int8/plain.h ${byte_flags})
add_library(cpu_kernels INTERFACE)
target_link_libraries(cpu_kernels INTERFACE kernels_neon blocks_neon product_neon)

if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(dotprod -march=armv8.2-a+dotprod)
  nncore_add_int8_kernels(product_dotprod PRODUCT backend_neon/int8/dotprod.h ${flags} ${dotprod})
  nncore_add_int8_kernels(product_i8mm PRODUCT backend_neon/int8/i8mm.h ${flags} ${dotprod}+i8mm)

  nncore_add_half_kernels(kernels_halves backend_neon/halves.h ${flags} -march=armv8.2-a+fp16)

  set(cpu ${PROJECT_SOURCE_DIR}/plugins/cpu)
  foreach(core 53 55)
    nncore_add_kernel_library(gemm_a${core} ${cpu}/kernels/gemm.c SIMD backend_neon/neon.h ${flags} -DIN_ORDER=${core})
  endforeach()
  nncore_add_int8_kernels(multiply_a55 MULTIPLY backend_neon/int8/dotprod.h ${flags} ${dotprod} -DIN_ORDER=55)
  target_link_libraries(cpu_kernels INTERFACE kernels_halves product_dotprod product_i8mm gemm_a53 gemm_a55 multiply_a55)
endif()

nncore_add_plugin(backend_neon)
target_link_libraries(backend_neon PRIVATE plugin_cpu cpu_kernels)
