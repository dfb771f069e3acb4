# Compiler settings and the kinds of target that the project has. The build tree is laid out like
# an installed one: bin/, lib/, lib/nncore/ for plugins.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
string(REPLACE "-O3" "-O2" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2) # inside a project that chose no build type
endif()

add_compile_definitions(_GNU_SOURCE NNCORE_VERSION="${PROJECT_VERSION}")
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_definitions(_FILE_OFFSET_BITS=64 _TIME_BITS=64)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers $<$<BOOL:${NNCORE_WERROR}>:-Werror>)
if(NNCORE_SANITIZE)
  add_compile_options(-fsanitize=${NNCORE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${NNCORE_SANITIZE})
endif()

# Leaves out the parts of the shared helpers that a library or a plugin does not use.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)

# Tables of rules are full of pointers. Packed, their relocations take a fiftieth of the room.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS -Wl,--fatal-warnings,-z,pack-relative-relocs)
check_c_source_compiles("#include <features.h>
  int main(void) { _Static_assert(__GLIBC_PREREQ(2, 36), \"its loader reads them\"); }" NNCORE_PACKS_RELOCATIONS)
unset(CMAKE_REQUIRED_LINK_OPTIONS)
if(NNCORE_PACKS_RELOCATIONS)
  add_link_options(-Wl,-z,pack-relative-relocs)
endif()

# For the files that load and compile graphs, which is no slower for it. Boards have little room.
# A sixth of them would be unwinding tables; a debugger finds the same in a build with -g.
function(nncore_optimize_for_size)
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS
                                     "$<$<CONFIG:Release,>:-Os;-fno-asynchronous-unwind-tables>")
endfunction()

# The library is shared unless a static one is asked for.
set(NNCORE_STATIC OFF)
if(NNCORE_STANDALONE OR (DEFINED BUILD_SHARED_LIBS AND NOT BUILD_SHARED_LIBS))
  set(NNCORE_STATIC ON)
endif()
if(NNCORE_STANDALONE)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -static")
endif()

# Every C file below the current folder.
function(nncore_sources variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.c)
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Adds each folder directly below `parent` that has a CMakeLists.txt.
function(nncore_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# The plugins that go inside the library: a list of their folders' names, or "all".
if(NOT DEFINED NNCORE_LINKED_PLUGINS AND NNCORE_STATIC)
  set(NNCORE_LINKED_PLUGINS all)
elseif(NOT DEFINED NNCORE_LINKED_PLUGINS)
  set(NNCORE_LINKED_PLUGINS ops_onnx passes_standard)
endif()

# A plugin made of the C files below the current folder. It sees the public headers, never the core.
function(nncore_add_plugin name)
  string(TOUPPER ${name} upper)
  option(NNCORE_${upper} "Build the ${name} plugin" ON)
  nncore_sources(sources)
  if(NNCORE_${upper} AND (name IN_LIST NNCORE_LINKED_PLUGINS OR NNCORE_LINKED_PLUGINS STREQUAL all))
    add_library(${name} STATIC ${sources})
    set_property(GLOBAL APPEND PROPERTY NNCORE_LINKED ${name})
  elseif(NNCORE_${upper} AND NOT NNCORE_STANDALONE)
    add_library(${name} MODULE ${sources})
    set_property(GLOBAL APPEND PROPERTY NNCORE_PLUGINS ${name})
  else()
    add_library(${name} MODULE EXCLUDE_FROM_ALL ${sources})
  endif()
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/nncore)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE plugin_common m)
  if(NOT NNCORE_SANITIZE)
    target_link_options(${name} PRIVATE -Wl,--no-undefined)
  endif()
endfunction()
