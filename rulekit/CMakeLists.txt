# What operators' rules and rewrites are written with. It sees the public headers alone, and the core,
# ops_onnx and passes_standard each link their own copy.
nncore_sources(sources)
add_library(rulekit STATIC ${sources})
target_include_directories(rulekit PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(rulekit PUBLIC nncore_headers m)
nncore_optimize_for_size(${sources})
