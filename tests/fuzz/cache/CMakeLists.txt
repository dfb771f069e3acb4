nncore_add_fuzzer(cache SOURCES cache.c INTERNAL)
target_compile_definitions(fuzz_cache PRIVATE MOCK_PLUGIN="$<TARGET_FILE:backend_mock>")
add_dependencies(fuzz_cache backend_mock)
