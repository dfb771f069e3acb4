# The library nncore-generate, which sees only the core's public headers.
find_library(JSON_C_LIBRARY json-c)
if(NOT JSON_C_LIBRARY)
  message(STATUS "libjson-c is not installed, so nncore-generate is left out")
  return()
endif()

nncore_sources(sources)
add_library(generate_objects OBJECT ${sources})
target_include_directories(generate_objects PRIVATE include)
target_link_libraries(generate_objects PRIVATE nncore_headers)

if(NNCORE_STATIC)
  # As for the core: one object, in which only the API is global.
  nncore_forbid_lto(generate_objects)
  add_custom_command(
    OUTPUT generate.o
    COMMAND ${CMAKE_LINKER} -r $<TARGET_OBJECTS:generate_objects> -o generate.o
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden generate.o
    DEPENDS generate_objects $<TARGET_OBJECTS:generate_objects>
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(nncore-generate STATIC generate.o)
  set_target_properties(nncore-generate PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
else()
  add_library(nncore-generate SHARED $<TARGET_OBJECTS:generate_objects>)
  get_target_property(version nncore VERSION)
  set_target_properties(nncore-generate PROPERTIES SOVERSION 1 VERSION ${version} INSTALL_RPATH "$ORIGIN")
endif()
set_target_properties(nncore-generate PROPERTIES LINKER_LANGUAGE C EXPORT_NAME generate)
target_include_directories(nncore-generate INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(nncore-generate PUBLIC nncore PRIVATE ${JSON_C_LIBRARY} m)
add_library(nncore::generate ALIAS nncore-generate)
