# The wheel's native part. Inside the package, the library finds its plugins and settings as it does in
# any installed tree: nncore/bin, nncore/lib, nncore/lib/nncore and nncore/etc.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS binding/*.c)
set(tool ${PROJECT_SOURCE_DIR}/tools/nncore-run)
add_library(_native MODULE ${sources} ${tool}/plan/picture.c ${tool}/support/text.c)
target_include_directories(_native PRIVATE ${tool})
target_link_libraries(_native PRIVATE Python::Module nncore-generate m)

get_property(plugins GLOBAL PROPERTY NNCORE_PLUGINS)
set_target_properties(_native PROPERTIES PREFIX "" SUFFIX .abi3.so INSTALL_RPATH $ORIGIN/lib)
set_target_properties(nncore-run PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(${plugins} PROPERTIES INSTALL_RPATH $ORIGIN/..)
# A wheel holds no links, so each file has the name that is looked for.
set_target_properties(nncore nncore-generate PROPERTIES INSTALL_RPATH $ORIGIN VERSION 1)

install(TARGETS _native DESTINATION nncore)
install(TARGETS nncore-run DESTINATION nncore/bin)
install(TARGETS nncore nncore-generate LIBRARY DESTINATION nncore/lib NAMELINK_SKIP)
install(TARGETS ${plugins} DESTINATION nncore/lib/nncore)
install(FILES ${PROJECT_SOURCE_DIR}/config/nncore.ini DESTINATION nncore/etc)

# The system's libraries go along, but for the C library's own.
list(TRANSFORM plugins REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE plugin_files)
install(CODE "set(tool \"$<TARGET_FILE:nncore-run>\")\nset(plugins \"${plugin_files}\")")
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${tool} MODULES ${plugins} RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s)\\.")
  list(FILTER libraries EXCLUDE REGEX "/libnncore[^/]*$")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(COPY_FILE ${library} $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/nncore/lib/${name})
  endforeach()
]])
