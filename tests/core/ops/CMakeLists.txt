nncore_add_test(ops_values SOURCES values.c peer_faults.c expect.c)
nncore_add_test(ops_fuzz SOURCES fuzz.c sample.c)
nncore_add_test(ops_catalogue INTERNAL SOURCES catalogue.c sample.c)
