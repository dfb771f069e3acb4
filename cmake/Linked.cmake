# Puts the plugins of NNCORE_LINKED_PLUGINS inside the library, and generates their list.
#
# Each is first linked with its own static libraries into one object, of which only the entry point
# stays visible. So a plugin's names clash with nothing, just as if it were loaded.

# `ld -r` and objcopy take machine code, not the compiler's intermediate form.
function(nncore_forbid_lto)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE -fno-lto)
  endforeach()
endfunction()

# Sorts what `target` links, directly or not, into the project's `archives` and the system's `libraries`.
function(nncore_collect_libraries target)
  get_target_property(linked ${target} LINK_LIBRARIES)
  if(NOT linked)
    get_target_property(linked ${target} INTERFACE_LINK_LIBRARIES)
  endif()
  if(NOT linked)
    return()
  endif()
  list(FILTER linked EXCLUDE REGEX "^::@") # CMake's marks around what another folder added
  foreach(library IN LISTS linked)
    set(imported ON)
    if(TARGET ${library})
      get_target_property(imported ${library} IMPORTED)
    endif()
    if(imported)
      list(APPEND libraries ${library})
      continue()
    endif()
    get_target_property(type ${library} TYPE)
    if(type STREQUAL STATIC_LIBRARY)
      list(APPEND archives ${library})
    endif()
    nncore_collect_libraries(${library})
  endforeach()
  set(archives ${archives} PARENT_SCOPE)
  set(libraries ${libraries} PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED) # an imported target is seen only where it was found
get_property(linked_plugins GLOBAL PROPERTY NNCORE_LINKED)
set(folder ${PROJECT_BINARY_DIR}/linked)
set(declarations "")
set(entries "")
set(objects "")
set(libraries "")
foreach(name IN LISTS linked_plugins)
  set(archives "")
  nncore_collect_libraries(${name})
  nncore_forbid_lto(${name} ${archives})
  list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archive_files)
  add_custom_command(
    OUTPUT ${folder}/${name}.o
    COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:${name}> --no-whole-archive --start-group ${archive_files}
            --end-group -o ${folder}/${name}.whole.o
    COMMAND ${CMAKE_OBJCOPY} --redefine-sym nnc_plugin_query=nnc_linked_${name} --keep-global-symbol nnc_linked_${name}
            ${folder}/${name}.whole.o ${folder}/${name}.o
    DEPENDS ${name} ${archives}
    VERBATIM)
  list(APPEND objects ${folder}/${name}.o)
  string(APPEND declarations
         "__attribute__((visibility(\"hidden\"))) const nnc_plugin *nnc_linked_${name}(uint32_t, uint32_t);\n")
  string(APPEND entries "    {\"${name}\", nnc_linked_${name}},\n")
endforeach()

file(CONFIGURE OUTPUT ${folder}/list.c @ONLY CONTENT [[
#include "host/linked.h"

@declarations@
const linked_plugin linked_plugins[] = {
@entries@    {NULL, NULL},
};
]])
add_library(nncore_linked STATIC ${folder}/list.c ${objects})
target_include_directories(nncore_linked PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(nncore_linked PRIVATE nncore_headers ${libraries})
target_link_libraries(nncore_objects PUBLIC nncore_linked)

# The static library holds no other target of ours, so its users link just the system's libraries.
if(NNCORE_STATIC)
  set(libraries "")
  nncore_collect_libraries(nncore_objects)
  list(REMOVE_DUPLICATES libraries)
  nncore_forbid_lto(nncore_objects nncore_linked rulekit)
  target_link_libraries(nncore PRIVATE ${libraries})
  set(static_dependencies ${libraries})
endif()
