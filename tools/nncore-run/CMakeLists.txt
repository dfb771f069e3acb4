set(libraries)
foreach(name stb json-c csv)
  string(MAKE_C_IDENTIFIER ${name}_LIBRARY variable)
  string(TOUPPER ${variable} variable)
  find_library(${variable} ${name})
  if(${variable})
    list(APPEND libraries ${${variable}})
  elseif(PROJECT_IS_TOP_LEVEL)
    message(FATAL_ERROR "nncore-run needs lib${name}: install lib${name}-dev, or set NNCORE_BUILD_TOOL=OFF")
  else()
    message(STATUS "lib${name} is not installed, so nncore-run is left out")
    return()
  endif()
endforeach()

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
target_link_libraries(tool_readers PUBLIC nncore ${libraries} m PRIVATE plugin_common)

nncore_sources(sources)
list(REMOVE_ITEM sources ${reader_sources})
add_executable(nncore-run ${sources})
target_link_libraries(nncore-run PRIVATE tool_readers nncore-generate)
if(NNCORE_STANDALONE)
  set_source_files_properties(verify/suite.c PROPERTIES COMPILE_DEFINITIONS NNCORE_STANDALONE)
endif()
