add_library(graph_generator STATIC generator.c allowances.c arithmetic.c layers.c movements.c)
target_link_libraries(graph_generator PUBLIC test_support nncore)

nncore_add_test(random_graphs SOURCES compare.c LIBRARIES graph_generator)
nncore_add_test(random_graphs_on_devices SOURCES compare.c LIBRARIES graph_generator LABELS slow)
target_compile_definitions(test_random_graphs PRIVATE ON_DEVICES=0)
target_compile_definitions(test_random_graphs_on_devices PRIVATE ON_DEVICES=1)

if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu-aarch64)
  add_test(NAME random_graphs_in_halves
           COMMAND qemu-aarch64 -cpu cortex-a76 $<TARGET_FILE:test_random_graphs> match_the_reference)
  set_tests_properties(random_graphs_in_halves PROPERTIES ENVIRONMENT "NNCORE_RANDOM_HALVES=1;NNCORE_RANDOM_TARGET=neon")
endif()
