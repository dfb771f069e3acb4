nncore_add_test(ops_values SOURCES values.c peer_faults.c expect.c)
nncore_add_test(ops_fuzz SOURCES fuzz.c sample.c)
nncore_add_test(ops_catalogue INTERNAL SOURCES catalogue.c sample.c)

# An OpenCL driver is slow under the sanitizers.
if(NNCORE_SANITIZE)
  target_compile_definitions(test_ops_values PRIVATE USE_OPENCL="off")
else()
  target_compile_definitions(test_ops_values PRIVATE USE_OPENCL="on")
endif()
