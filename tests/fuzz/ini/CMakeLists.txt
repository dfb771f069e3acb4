nncore_add_fuzzer(ini INTERNAL SOURCES ini.c)
