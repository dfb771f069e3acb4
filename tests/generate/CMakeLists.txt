nncore_add_test(generate SOURCES exports.c decoding.c sampling.c encoding.c folders.c LIBRARIES nncore-generate)
if(TARGET tool_invoker)
  nncore_add_test(tool_generate SOURCES exports.c command.c LIBRARIES nncore-generate tool_invoker)
endif()
