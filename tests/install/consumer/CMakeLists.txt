# An application that fetches nncore from the git repository NNCORE_URL, or else finds it installed.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

if(NNCORE_URL)
  include(FetchContent)
  FetchContent_Declare(nncore GIT_REPOSITORY ${NNCORE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(nncore)
else()
  find_package(nncore 0.1 REQUIRED)
endif()

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE nncore::nncore stb)
