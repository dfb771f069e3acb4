# Plugins for tests, kept out of the folder that the runtime searches.
function(add_fixture_plugin name source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE nncore_headers ${CMAKE_DL_LIBS} ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
endfunction()

add_fixture_plugin(actor fixtures/actor.c)
add_fixture_plugin(planner_firstfit ${PROJECT_SOURCE_DIR}/examples/plugin/planner_firstfit.c)
add_fixture_plugin(backend_example ${PROJECT_SOURCE_DIR}/examples/plugin/backend_example.c)

# One calls a function that nothing defines; the other has it in a library that cannot be found.
add_library(fixture_dependency SHARED fixtures/dependency.c)
set_target_properties(fixture_dependency PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                                                    C_VISIBILITY_PRESET default)
add_fixture_plugin(lacks_symbol fixtures/dependent.c)
add_fixture_plugin(lacks_library fixtures/dependent.c fixture_dependency)
set_target_properties(lacks_library PROPERTIES SKIP_BUILD_RPATH ON)

nncore_add_test(plugins INTERNAL SOURCES loading.c host.c)
target_compile_definitions(test_plugins PRIVATE NOT_A_PLUGIN="$<TARGET_FILE:fixture_dependency>")
add_dependencies(test_plugins actor planner_firstfit backend_example lacks_symbol lacks_library)
