nncore_add_plugin(passes_standard)
target_link_libraries(passes_standard PRIVATE rulekit)
nncore_sources(sources)
nncore_optimize_for_size(${sources})
