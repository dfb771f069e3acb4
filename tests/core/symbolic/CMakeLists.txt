add_library(shape_streams STATIC stream.c)
target_link_libraries(shape_streams PUBLIC test_support nncore)

nncore_add_test(symbolic_guards SOURCES guards.c LIBRARIES shape_streams)
nncore_add_test(symbolic_random SOURCES random.c LIBRARIES shape_streams)
