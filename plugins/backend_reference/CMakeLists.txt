nncore_add_plugin(backend_reference)
# All but what folds large constants, and the products.
nncore_sources(sources)
list(FILTER sources EXCLUDE REGEX "/(elements|elementwise|layout|blocks|product|quantized[a-z_]*)\\.c$")
nncore_optimize_for_size(${sources})
