nncore_add_test(passes SOURCES attention.c extremes.c list.c rewrites.c)
