set(NNCORE_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Published models and other test data")
add_test(NAME shared_data COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/shared_data.sh ${NNCORE_SHARED_DIR})
set_tests_properties(shared_data PROPERTIES SKIP_RETURN_CODE 77)

# The tests in C load plugin files, or look inside the core. A static build runs whole models.
if(NNCORE_STATIC)
  add_subdirectory(tools/conformance)
  add_subdirectory(tools/models)
  return()
endif()

find_library(CUNIT_LIBRARY cunit)
if(NOT CUNIT_LIBRARY)
  message(STATUS "CUnit is not installed, so the tests are left out")
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC nncore_headers ${CUNIT_LIBRARY} m)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}"
                                               SHARED_DIR="${NNCORE_SHARED_DIR}")

# nncore_add_test(NAME SOURCES files... [INTERNAL] [LIBRARIES targets...] [LABELS labels...])
# An INTERNAL test may include the core's private headers.
function(nncore_add_test name)
  cmake_parse_arguments(ARG "INTERNAL" "" "SOURCES;LIBRARIES;LABELS" ${ARGN})
  add_executable(test_${name} ${ARG_SOURCES})
  target_link_libraries(test_${name} PRIVATE test_support ${ARG_LIBRARIES})
  if(ARG_INTERNAL)
    target_link_libraries(test_${name} PRIVATE nncore_objects)
  else()
    target_link_libraries(test_${name} PRIVATE nncore)
  endif()
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "${ARG_LABELS}"
                                          ENVIRONMENT NNCORE_CONFIG=${PROJECT_BINARY_DIR}/etc/nncore.ini)
endfunction()

foreach(area core plugins tools)
  nncore_add_subdirectories(${CMAKE_CURRENT_SOURCE_DIR}/${area})
endforeach()
if(TARGET nncore-generate)
  add_subdirectory(generate)
endif()
add_subdirectory(fuzz)
add_subdirectory(released)
