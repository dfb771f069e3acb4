# Two plugins, built against the installed headers alone:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
#   nncore-run verify-plugin build/planner_firstfit.so
#   cmake --install build    # into nncore's plugin folder
cmake_minimum_required(VERSION 3.21)
project(nncore_example_plugins LANGUAGES C)

find_package(nncore REQUIRED)

foreach(plugin planner_firstfit backend_example)
  add_library(${plugin} MODULE ${plugin}.c)
  target_link_libraries(${plugin} PRIVATE nncore::plugin)
  set_target_properties(${plugin} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
  install(TARGETS ${plugin} DESTINATION ${nncore_PLUGIN_DIR})
endforeach()
