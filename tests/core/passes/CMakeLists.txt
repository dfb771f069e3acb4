nncore_add_test(passes SOURCES list.c rewrites.c)
