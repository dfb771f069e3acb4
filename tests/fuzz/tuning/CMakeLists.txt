set(plugin ${PROJECT_SOURCE_DIR}/plugins/backend_opencl)
nncore_add_fuzzer(tuning SOURCES tuning.c ${plugin}/tuner/tuning_table.c INTERNAL LIBRARIES plugin_common)
target_include_directories(fuzz_tuning PRIVATE ${plugin})
