# nncore_add_fuzzer(NAME SOURCES files... [INTERNAL] [LIBRARIES targets...] [SEEDS more files...])
# With NNCORE_SANITIZE=fuzzer-no-link,... (the fuzz preset) this is a libFuzzer program. In other
# builds it is a test that replays the files in seeds/, past findings among them, and seeded
# mutations of them. An INTERNAL one may include the core's private headers.
function(nncore_add_fuzzer name)
  cmake_parse_arguments(ARG "INTERNAL" "" "SOURCES;LIBRARIES;SEEDS" ${ARGN})
  add_executable(fuzz_${name} ${ARG_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE $<IF:$<BOOL:${ARG_INTERNAL}>,nncore_objects,nncore> ${ARG_LIBRARIES})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(fuzz_${name} PRIVATE BUILD_DIR="${PROJECT_BINARY_DIR}")
  file(GLOB seeds CONFIGURE_DEPENDS seeds/*)
  list(APPEND seeds ${ARG_SEEDS})
  if(NNCORE_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    list(JOIN seeds "," seed_inputs) # as scripts/fuzz gives them to libFuzzer
    file(WRITE ${PROJECT_BINARY_DIR}/seeds/${name} "${seed_inputs}")
  else()
    target_sources(fuzz_${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/replay.c)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${seeds})
  endif()
  add_dependencies(fuzz_${name} nncore-product)
endfunction()

nncore_add_subdirectories(${CMAKE_CURRENT_SOURCE_DIR})
