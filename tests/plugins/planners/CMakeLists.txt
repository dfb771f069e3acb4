nncore_add_test(planner_greedy SOURCES greedy.c LIBRARIES plan_rig)
nncore_add_test(planner_blockreuse SOURCES blockreuse.c LIBRARIES plan_rig)
nncore_add_test(planner_search SOURCES search.c LIBRARIES plan_rig)

find_library(CJSON_LIBRARY cjson)
if(CJSON_LIBRARY)
  set(greedy ${PROJECT_SOURCE_DIR}/plugins/planner_greedy)
  nncore_add_test(planner_tflite SOURCES tflite.c ${greedy}/profiles.c INTERNAL
                  LIBRARIES plan_rig plugin_common ${CJSON_LIBRARY})
else()
  message(STATUS "cJSON is not installed, so the planners are not compared with TensorFlow Lite's")
endif()
