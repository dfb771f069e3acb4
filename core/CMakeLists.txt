find_package(Threads REQUIRED)
find_library(INIH_LIBRARY inih REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(nncore_headers INTERFACE)
target_include_directories(nncore_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# Tests of the core's insides link these objects; everything else links the library.
nncore_sources(sources)
add_library(nncore_objects OBJECT ${sources})
target_include_directories(nncore_objects PUBLIC src)
target_link_libraries(nncore_objects PUBLIC nncore_headers rulekit ${INIH_LIBRARY} Threads::Threads m)
# All but what a run goes through, and the loops over weights.
list(FILTER sources EXCLUDE REGEX "src/(base/(checksum|threads|pages)|ir/(narrowest|denormals)|exec/(context_run|steps|instance))\\.c$")
nncore_optimize_for_size(${sources})

if(NNCORE_STANDALONE)
  target_compile_definitions(nncore_objects PRIVATE NNCORE_STANDALONE)
else()
  find_library(LTDL_LIBRARY ltdl REQUIRED)
  target_link_libraries(nncore_objects PUBLIC ${LTDL_LIBRARY} ${CMAKE_DL_LIBS})
endif()

if(NNCORE_STATIC)
  # One object in which only the API is global, so that the core's own names clash with no program's.
  set(parts $<TARGET_OBJECTS:nncore_objects> $<TARGET_FILE:nncore_linked> $<TARGET_FILE:rulekit>)
  add_custom_command(
    OUTPUT nncore.o
    COMMAND ${CMAKE_LINKER} -r ${parts} -o nncore.o
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden nncore.o
    DEPENDS nncore_objects nncore_linked rulekit $<TARGET_OBJECTS:nncore_objects>
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(nncore STATIC nncore.o)
  set_target_properties(nncore PROPERTIES LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_compile_definitions(nncore_objects PRIVATE NNCORE_STATIC)
else()
  add_library(nncore SHARED)
  target_link_libraries(nncore PRIVATE nncore_objects)
  set_target_properties(nncore PROPERTIES SOVERSION 1 VERSION 1.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH})
endif()
target_link_libraries(nncore PUBLIC nncore_headers)

# The build's own settings also name its plugin folder, for programs that link the objects.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/config/nncore.ini)
file(READ ${PROJECT_SOURCE_DIR}/config/nncore.ini settings)
if(NOT NNCORE_STATIC)
  string(APPEND settings "\n[plugins]\npath = ../lib/nncore\n")
endif()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/etc/nncore.ini CONTENT "@settings@" @ONLY)
