nncore_add_test(threads INTERNAL SOURCES threads.c cgroup.c)
