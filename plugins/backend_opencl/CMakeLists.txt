find_package(OpenCL QUIET)
find_library(CSV_LIBRARY csv)
if(NOT OpenCL_FOUND OR NOT CSV_LIBRARY)
  message(STATUS "The OpenCL headers, the ICD loader or libcsv are not installed, so backend_opencl is left out")
  return()
endif()
find_package(Threads REQUIRED)

nncore_add_plugin(backend_opencl)
target_compile_definitions(backend_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_include_directories(backend_opencl SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(backend_opencl PRIVATE Threads::Threads ${CSV_LIBRARY} ${CMAKE_DL_LIBS})

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS kernels/*)
add_custom_command(OUTPUT sources.c DEPENDS ${kernels} embed.cmake COMMENT "Embedding the OpenCL kernels"
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/kernels -DOUTPUT=sources.c
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
target_sources(backend_opencl PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/sources.c)
