nncore_add_test(abi SOURCES layout.c)
