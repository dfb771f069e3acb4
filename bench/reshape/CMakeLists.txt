add_executable(nncore-reshape main.c)
target_link_libraries(nncore-reshape PRIVATE nncore m)
