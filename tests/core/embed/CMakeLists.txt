nncore_add_test(embed SOURCES net.c npy.c)
add_dependencies(test_embed actor)
