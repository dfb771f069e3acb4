nncore_add_test(ops_values SOURCES values.c peer_faults.c expect.c)

add_library(fixture_narrow MODULE fixtures/narrow.c)
set_target_properties(fixture_narrow PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fixture_narrow PRIVATE nncore_headers m)
nncore_add_test(ops_plugins SOURCES plugins.c attention.c decoders.c)
target_compile_definitions(test_ops_plugins PRIVATE NARROW_PLUGIN="$<TARGET_FILE:fixture_narrow>")
add_dependencies(test_ops_plugins fixture_narrow)

nncore_add_test(ops_exports SOURCES exports.c)
nncore_add_test(ops_fuzz SOURCES fuzz.c sample.c)

# The catalogue reads the plugin's tables of rules, which a loaded plugin does not show.
get_target_property(kind ops_onnx TYPE)
if(kind STREQUAL STATIC_LIBRARY)
  nncore_add_test(ops_catalogue INTERNAL SOURCES catalogue.c sample.c LIBRARIES ops_onnx plugin_common)
endif()

# An OpenCL driver is slow under the sanitizers.
if(NNCORE_SANITIZE)
  target_compile_definitions(test_ops_values PRIVATE USE_OPENCL="off")
else()
  target_compile_definitions(test_ops_values PRIVATE USE_OPENCL="on")
endif()
