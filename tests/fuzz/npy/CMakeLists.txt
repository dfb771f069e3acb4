if(TARGET tool_readers)
  nncore_add_fuzzer(npy SOURCES npy.c LIBRARIES tool_readers)
endif()
