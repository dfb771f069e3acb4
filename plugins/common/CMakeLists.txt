# Rules that several plugins follow, written once. Plugins include them as "common/NAME.h".
nncore_sources(sources)
add_library(plugin_common STATIC ${sources})
target_include_directories(plugin_common PUBLIC ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(plugin_common PUBLIC nncore_headers m)
