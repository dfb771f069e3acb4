add_library(planner_scripted MODULE scripted.c)
set_target_properties(planner_scripted PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(planner_scripted PRIVATE nncore_headers)

add_library(plan_rig STATIC plan_rig.c)
target_include_directories(plan_rig PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(plan_rig PUBLIC test_support)
target_compile_definitions(plan_rig PRIVATE SCRIPTED_PLUGIN="$<TARGET_FILE:planner_scripted>")
add_dependencies(plan_rig planner_scripted planner_greedy planner_mincost planner_blockreuse planner_search)

nncore_add_test(memory_properties SOURCES properties.c LIBRARIES plan_rig)
nncore_add_test(memory_rules SOURCES rules.c LIBRARIES plan_rig)
nncore_add_test(memory_verifier SOURCES verifier.c INTERNAL LIBRARIES plan_rig)
