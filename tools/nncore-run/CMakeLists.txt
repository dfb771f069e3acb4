find_library(STB_LIBRARY stb)
if(NOT STB_LIBRARY)
  if(PROJECT_IS_TOP_LEVEL)
    message(FATAL_ERROR "nncore-run reads pictures with libstb: install libstb-dev, or set NNCORE_BUILD_TOOL=OFF")
  endif()
  message(STATUS "libstb is not installed, so nncore-run is left out")
  return()
endif()

#   commands/  One file for each command
#   cli/       What commands share: options, opening a model, feeding its inputs, common output
#   verify/    The conformance suite for plugins
#   data/      Tensor, picture and label files
#   plan/      Planning problems as CSV, and plans as SVG
#   support/   Messages, memory, files, text and JSON
# The last three know nothing of the command line. They are a library, for tests and fuzzers.
file(GLOB reader_sources CONFIGURE_DEPENDS data/*.c plan/*.c support/*.c)
add_library(tool_readers STATIC ${reader_sources})
target_include_directories(tool_readers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tool_readers PUBLIC nncore ${STB_LIBRARY} m)

nncore_sources(sources)
list(REMOVE_ITEM sources ${reader_sources})
add_executable(nncore-run ${sources})
target_link_libraries(nncore-run PRIVATE tool_readers)
