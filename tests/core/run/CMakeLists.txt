find_package(Threads REQUIRED)

file(GLOB mock_sources CONFIGURE_DEPENDS mock/*.c)
add_library(backend_mock MODULE ${mock_sources})
set_target_properties(backend_mock PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(backend_mock PRIVATE nncore_headers Threads::Threads m)

add_library(run_rig STATIC rig.c)
target_link_libraries(run_rig PUBLIC test_support nncore Threads::Threads)
target_compile_definitions(run_rig PUBLIC MOCK_PLUGIN="$<TARGET_FILE:backend_mock>")
add_dependencies(run_rig backend_mock)

foreach(name running targets devices memory bindings cache changed_files footprint failures concurrency lifetimes small_stack shapes ranges state)
  nncore_add_test(run_${name} SOURCES ${name}.c LIBRARIES run_rig)
endforeach()
nncore_add_test(run_endurance SOURCES endurance.c LIBRARIES run_rig LABELS slow)
