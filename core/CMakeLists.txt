find_package(Threads REQUIRED)
find_library(LTDL_LIBRARY ltdl REQUIRED)
find_library(INIH_LIBRARY inih REQUIRED)

add_library(nncore_headers INTERFACE)
target_include_directories(nncore_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# Tests of the core's insides link these objects; everything else links the library.
nncore_sources(sources)
add_library(nncore_objects OBJECT ${sources})
target_include_directories(nncore_objects PUBLIC src)
target_link_libraries(nncore_objects PUBLIC nncore_headers ${LTDL_LIBRARY} ${INIH_LIBRARY} Threads::Threads
                                            ${CMAKE_DL_LIBS} m)

add_library(nncore SHARED)
target_link_libraries(nncore PUBLIC nncore_headers PRIVATE nncore_objects)
set_target_properties(nncore PROPERTIES SOVERSION 1 VERSION 1.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH})

# The build's own settings also name its plugin folder, for programs that link the objects.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/config/nncore.ini)
file(READ ${PROJECT_SOURCE_DIR}/config/nncore.ini default_settings)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/etc/nncore.ini CONTENT "@default_settings@\n[plugins]\npath = ../lib/nncore\n" @ONLY)
