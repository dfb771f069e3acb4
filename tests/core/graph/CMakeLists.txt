nncore_add_test(graph SOURCES building.c constants.c frames.c splicing.c)
