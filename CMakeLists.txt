cmake_minimum_required(VERSION 3.21)
project(nncore VERSION 0.1.0 DESCRIPTION "A small, fast neural-network runtime" LANGUAGES C)

option(NNCORE_BUILD_TOOL "Build nncore-run" ON)
option(NNCORE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(NNCORE_BUILD_TESTS "Build the tests, where CUnit is installed" ${PROJECT_IS_TOP_LEVEL})
option(NNCORE_STANDALONE "Link programs with no shared library at all, so that they load no plugin files" OFF)
option(NNCORE_WERROR "Treat warnings as errors" OFF)
set(NNCORE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(plugins)
include(cmake/Linked.cmake)
if(NNCORE_BUILD_TOOL)
  nncore_add_subdirectories(tools)
endif()

# All that running a model takes, without the tests.
get_property(enabled_plugins GLOBAL PROPERTY NNCORE_PLUGINS)
add_custom_target(nncore-product)
add_dependencies(nncore-product nncore ${enabled_plugins})
if(TARGET nncore-run)
  add_dependencies(nncore-product nncore-run)
endif()

include(cmake/Install.cmake)

enable_testing()
if(NNCORE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(NNCORE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(NNCORE_BUILD_TESTS AND NOT NNCORE_STATIC)
  nncore_add_subdirectories(${PROJECT_SOURCE_DIR}/bench)
endif()
