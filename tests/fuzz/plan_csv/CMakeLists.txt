if(TARGET tool_readers)
  nncore_add_fuzzer(plan_csv SOURCES plan_csv.c LIBRARIES tool_readers)
  add_dependencies(fuzz_plan_csv planner_greedy planner_mincost planner_blockreuse planner_search)
endif()
