if(TARGET tool_readers)
  nncore_add_fuzzer(pb SOURCES pb.c LIBRARIES tool_readers)
endif()
