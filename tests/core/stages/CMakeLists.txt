find_package(Threads REQUIRED)

nncore_add_test(stages SOURCES control_flow.c keeping.c LIBRARIES Threads::Threads)
