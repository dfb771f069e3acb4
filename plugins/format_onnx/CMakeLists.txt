nncore_add_plugin(format_onnx)
nncore_sources(sources)
list(FILTER sources EXCLUDE REGEX "/tensors\\.c$")
nncore_optimize_for_size(${sources})
