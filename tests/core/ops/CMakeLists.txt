nncore_add_test(ops_values SOURCES values.c peer_faults.c expect.c)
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
