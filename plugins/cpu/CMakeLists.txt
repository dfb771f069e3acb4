# What the CPU backends share: all but the vector types and the choice of instruction set.
file(GLOB sources CONFIGURE_DEPENDS *.c compile/*.c gemm/*.c ops/*.c halves/*.c int8/*.c lowbit/*.c)
add_library(plugin_cpu STATIC EXCLUDE_FROM_ALL ${sources})
target_link_libraries(plugin_cpu PUBLIC plugin_common PRIVATE rulekit)
# The files that only compile a graph.
list(FILTER sources INCLUDE REGEX "(compile/(autotune|compile|fuse|overwrite|place|view|weights)|ops/(cache_append|conv|conv_method|elementwise|global_pool|matmul|movement|taps|volumes|shuffle)|int8/(conv|matmul|encodings|maps)|gemm/(byte|float)_types|cpu/(backend|processor)|halves/halves)\\.c$")
nncore_optimize_for_size(${sources})
# Operators' plain loops run only once a level is open, and every level of x86 has AVX2.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE ops/fourier.c ops/frame.c ops/ranking.c ops/scan.c ops/typed.c APPEND PROPERTY COMPILE_OPTIONS -mavx2)
  set_property(SOURCE ops/frame.c APPEND PROPERTY COMPILE_OPTIONS -mfma)
endif()
set_property(SOURCE ops/frame.c APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)

# A library of the kernels in `sources`, which include `header` as the macro `kind`_HEADER. Only
# they get the flags that follow.
function(nncore_add_kernel_library name sources kind header)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${sources})
  target_compile_definitions(${name} PRIVATE ${kind}_HEADER="${header}")
  if(NNCORE_SANITIZE)
    target_compile_definitions(${name} PRIVATE ROLLED_KERNELS)
  endif()
  # The kernels rely on being unrolled, so even a debug build optimises them.
  target_compile_options(${name} PRIVATE -O2 ${ARGN})
  target_link_libraries(${name} PRIVATE plugin_common)
endfunction()

# The float kernels, over a vector header.
function(nncore_add_cpu_kernels name header)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/plugins/cpu/kernels/*.c)
  nncore_add_kernel_library(${name} "${sources}" SIMD ${header} ${ARGN})
endfunction()

# Those of them that also compute in halves.
function(nncore_add_half_kernels name header)
  set(sources kernels/gemm.c kernels/window.c kernels/elementwise.c kernels/transpose.c kernels/resample.c
              halves/kernels/floats.c)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/plugins/cpu/)
  nncore_add_kernel_library(${name} "${sources}" SIMD ${header} ${ARGN})
endfunction()

# The 8-bit kernels: `kind` is PRODUCT, for those that multiply bytes; MULTIPLY, for their GEMM and depthwise layers alone; or
# BLOCKS, for the rest.
function(nncore_add_int8_kernels name kind header)
  set(PRODUCT stage.c product.c lowbit.c depthwise.c)
  set(MULTIPLY product.c depthwise.c)
  set(BLOCKS maps.c windows.c)
  list(TRANSFORM ${kind} PREPEND ${PROJECT_SOURCE_DIR}/plugins/cpu/int8/kernels/ OUTPUT_VARIABLE sources)
  string(REPLACE MULTIPLY PRODUCT macro ${kind})
  # A fused multiply-add would round otherwise than the reference. By coalescing variables, GCC keeps
  # two copies of each sum, and spills.
  nncore_add_kernel_library(${name} "${sources}" ${macro} ${header} -ffp-contract=off $<$<C_COMPILER_ID:GNU>:-fno-tree-coalesce-vars> ${ARGN})
endfunction()
