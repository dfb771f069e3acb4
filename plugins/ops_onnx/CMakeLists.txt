nncore_add_plugin(ops_onnx)
target_link_libraries(ops_onnx PRIVATE rulekit)
nncore_sources(sources)
nncore_optimize_for_size(${sources})
