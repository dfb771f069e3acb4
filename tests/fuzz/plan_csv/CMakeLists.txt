if(TARGET tool_readers)
  nncore_add_fuzzer(plan_csv SOURCES plan_csv.c LIBRARIES tool_readers)
endif()
