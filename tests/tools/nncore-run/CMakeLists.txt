if(NOT TARGET nncore-run)
  return()
endif()

nncore_add_test(tool_readers SOURCES pictures.c labels.c tensors.c LIBRARIES tool_readers)

# These start the tool as users do, many times over.
find_library(CJSON_LIBRARY cjson)
if(NOT CJSON_LIBRARY)
  message(STATUS "cJSON is not installed, so the tests of the command line are left out")
  return()
endif()
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
add_library(tool_invoker STATIC invoke.c models.c)
target_link_libraries(tool_invoker PUBLIC test_support ${CJSON_LIBRARY})
target_compile_definitions(tool_invoker PUBLIC EMULATOR="${emulator}" TOOL="$<TARGET_FILE:nncore-run>")
add_dependencies(tool_invoker nncore-run)

nncore_add_test(tool_commands SOURCES usage.c running.c checking.c comparing.c LIBRARIES tool_invoker)
if(TARGET actor)
  add_dependencies(test_tool_commands actor)
endif()
nncore_add_test(tool_verify_plugin SOURCES verifying.c LIBRARIES tool_invoker LABELS slow)
add_dependencies(test_tool_verify_plugin actor planner_firstfit backend_example)
nncore_add_test(tool_privileged SOURCES privileged.c LIBRARIES tool_invoker LABELS slow)
add_subdirectory(plan)

get_property(plugins GLOBAL PROPERTY NNCORE_PLUGINS)
foreach(plugin IN LISTS plugins)
  add_test(NAME verify/${plugin} COMMAND nncore-run verify-plugin $<TARGET_FILE:${plugin}> --time-limit 300)
  set_tests_properties(verify/${plugin} PROPERTIES LABELS slow
                                                   ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/tests/cache)
endforeach()
