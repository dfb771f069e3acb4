# Builds with musl on Debian, which has no other library built for it. Its static libraries for glibc
# link all the same, given fortify.c. A system whose C library is musl needs none of this.

set(CMAKE_C_COMPILER musl-gcc)
execute_process(COMMAND gcc -print-multiarch OUTPUT_VARIABLE triplet OUTPUT_STRIP_TRAILING_WHITESPACE)
set(CMAKE_LIBRARY_PATH /usr/lib/${triplet})
set(CMAKE_C_FLAGS_INIT "-idirafter /usr/include")
set(CMAKE_C_STANDARD_LIBRARIES "-O2 ${CMAKE_CURRENT_LIST_DIR}/fortify.c")
