# What the CPU backends share: all but the vector types and the choice of instruction set.
file(GLOB sources CONFIGURE_DEPENDS *.c compile/*.c ops/*.c int8/*.c)
add_library(plugin_cpu STATIC EXCLUDE_FROM_ALL ${sources})
target_link_libraries(plugin_cpu PUBLIC plugin_common)

# Compiles kernels/ into the library `name`, over the vector header and with the flags that follow.
function(nncore_add_cpu_kernels name header)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/plugins/cpu/kernels/*.c)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${sources})
  string(REPLACE "," " " sanitizers "${NNCORE_SANITIZE}")
  target_compile_definitions(${name} PRIVATE SIMD_HEADER="${header}" $<$<BOOL:${sanitizers}>:ROLLED_KERNELS>)
  # The kernels rely on being unrolled, so even a debug build optimises them.
  target_compile_options(${name} PRIVATE -O2 ${ARGN})
  target_link_libraries(${name} PRIVATE plugin_common)
endfunction()

# The same for int8/kernels/: `kind` is PRODUCT, for product.c, or BLOCKS, for the rest.
function(nncore_add_int8_kernels name kind header)
  set(PRODUCT product.c)
  set(BLOCKS maps.c windows.c)
  list(TRANSFORM ${kind} PREPEND ${PROJECT_SOURCE_DIR}/plugins/cpu/int8/kernels/ OUTPUT_VARIABLE sources)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${sources})
  string(REPLACE "," " " sanitizers "${NNCORE_SANITIZE}")
  target_compile_definitions(${name} PRIVATE ${kind}_HEADER="${header}" $<$<BOOL:${sanitizers}>:ROLLED_KERNELS>)
  # A fused multiply-add would round otherwise than the reference.
  target_compile_options(${name} PRIVATE -O2 -ffp-contract=off ${ARGN})
  target_link_libraries(${name} PRIVATE plugin_common)
endfunction()
