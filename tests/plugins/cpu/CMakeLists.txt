find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
nncore_add_test(cpu SOURCES ${sources} LIBRARIES Threads::Threads plugin_cpu)

# Under QEMU, the tests also run on processors with more instructions, and on big and little cores
# together, which programs learn from the cpuinfo in the folder that -L names.
if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu-aarch64)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/mixed/proc/cpuinfo
       "processor : 0\nCPU implementer : 0x41\nCPU part : 0xd05\n"
       "processor : 1\nCPU implementer : 0x41\nCPU part : 0xd0b\n")
  set(mixed qemu-aarch64 -cpu cortex-a76 -L ${CMAKE_CURRENT_BINARY_DIR}/mixed $<TARGET_FILE:test_cpu>)
  add_test(NAME cpu_halves COMMAND ${mixed} halves)
  add_test(NAME cpu_mixed_chains COMMAND ${mixed} chain)
  add_test(NAME cpu_mixed_quantized COMMAND ${mixed} quantized)
  add_test(NAME cpu_i8mm COMMAND qemu-aarch64 -cpu max $<TARGET_FILE:test_cpu> quantized)
endif()

if(NOT TARGET backend_x86)
  return()
endif()

# Each instruction level gets the same tests: AVX2 even where there is more, and AVX-512 through
# SIMDe even where there is less.
function(add_cpu_level_test name settings)
  add_test(NAME ${name} COMMAND test_cpu ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS slow ENVIRONMENT "${settings}")
endfunction()
add_cpu_level_test(cpu_avx2 NNCORE_TEST_SETTING=plugin.x86.isa=avx2)

find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h)
if(SIMDE_INCLUDE_DIR AND NOT NNCORE_SANITIZE)
  set(emulation -O1 -mavx2 -Wno-psabi -DEMULATE_AVX512 -DROLLED_KERNELS)
  nncore_add_cpu_kernels(kernels_emulated backend_x86/avx512.h ${emulation} -mfma)
  target_include_directories(kernels_emulated PRIVATE emulated)
  foreach(level avxvnni avx512vnni)
    nncore_add_int8_kernels(emulated_${level} PRODUCT backend_x86/int8/${level}.h ${emulation} -mfma -mf16c)
    target_include_directories(emulated_${level} PRIVATE emulated)
  endforeach()
  nncore_add_int8_kernels(emulated_blocks BLOCKS backend_x86/int8/blocks_avx512.h ${emulation})
  target_include_directories(emulated_blocks PRIVATE emulated)
  add_library(emulated_kernels INTERFACE)
  target_link_libraries(emulated_kernels INTERFACE kernels_emulated blocks_avx2 product_avx2 emulated_blocks
                                                   emulated_avxvnni emulated_avx512vnni)
  add_library(backend_emulated MODULE emulated/plugin.c emulated/levels.c)
  set_target_properties(backend_emulated PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(backend_emulated PRIVATE plugin_cpu emulated_kernels)
  add_cpu_level_test(cpu_avx512
    "NNCORE_TEST_SETTING=plugin.emulated.file=$<TARGET_FILE:backend_emulated>;NNCORE_TEST_TARGET=emulated")
  # This level differs from the others only in its 8-bit products.
  add_cpu_level_test(cpu_avxvnni
    "NNCORE_TEST_SETTING=plugin.emulated.file=$<TARGET_FILE:backend_emulated>;NNCORE_TEST_TARGET=emulated;NNCORE_TEST_ISA=avxvnni"
    quantized)
else()
  foreach(name cpu_avx512 cpu_avxvnni)
    add_test(NAME ${name} COMMAND sh -c "echo 'skipped: needs SIMDe and a build without sanitizers'; exit 77")
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS slow)
  endforeach()
endif()
