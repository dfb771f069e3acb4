nncore_add_plugin(backend_reference)
# All but what folds large constants, and the float products.
nncore_sources(sources)
list(FILTER sources EXCLUDE REGEX "/(elements|elementwise|layout|product|quantized)\\.c$")
nncore_optimize_for_size(${sources})
