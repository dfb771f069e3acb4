if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  return()
endif()

nncore_add_cpu_kernels(kernels_neon backend_neon/neon.h)

nncore_add_plugin(backend_neon)
target_link_libraries(backend_neon PRIVATE plugin_cpu kernels_neon)
