find_library(STB_LIBRARY stb)
if(NOT STB_LIBRARY)
  if(PROJECT_IS_TOP_LEVEL)
    message(FATAL_ERROR "nncore-run reads pictures with libstb: install libstb-dev, or set NNCORE_BUILD_TOOL=OFF")
  endif()
  message(STATUS "libstb is not installed, so nncore-run is left out")
  return()
endif()

# The readers of data files are a library of their own, for tests and fuzzers.
file(GLOB reader_sources CONFIGURE_DEPENDS data/*.c plan/sheet*.c plan/table.c plan/picture.c failure.c text.c)
add_library(tool_readers STATIC ${reader_sources})
target_include_directories(tool_readers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tool_readers PUBLIC nncore ${STB_LIBRARY} m)

nncore_sources(sources)
list(REMOVE_ITEM sources ${reader_sources})
add_executable(nncore-run ${sources})
target_link_libraries(nncore-run PRIVATE tool_readers)
