# Runs whole, trained models through nncore-run. cases.cmake lists them.

if(NOT TARGET nncore-run)
  return()
endif()

set(models ${NNCORE_SHARED_DIR}/models)
set(inputs ${NNCORE_SHARED_DIR}/inputs)
set(demo ${PROJECT_SOURCE_DIR}/examples/demo)
set(nncore_run ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:nncore-run>)

if(TARGET backend_neon AND NNCORE_BACKEND_NEON)
  set(cpu_target neon)
elseif(TARGET backend_x86 AND NNCORE_BACKEND_X86)
  set(cpu_target x86)
endif()

function(add_script_test name labels script)
  add_test(NAME ${name} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "models;${labels}"
                                          ENVIRONMENT NNCORE_CONFIG=${PROJECT_BINARY_DIR}/etc/nncore.ini)
endfunction()

# Checks each folder on the tuned CPU backend, and on the reference one, which counts as slow.
# Under QEMU, QUANTIZED models also run on cores with the dot-product and matrix extensions,
# and HALVES ones in fp16.
function(check_models pattern)
  cmake_parse_arguments(ARG "QUANTIZED;HALVES;SLOW" "" "" ${ARGN})
  if(ARG_SLOW)
    set(labels slow)
  endif()
  file(GLOB folders RELATIVE ${models} ${models}/${pattern})
  if(NOT folders)
    set(folders ${pattern}) # so that tests report it as absent
  endif()
  foreach(folder IN LISTS folders)
    set(check check_folder.sh ${models}/${folder})
    add_script_test(models/${folder}/reference slow ${check} reference ${nncore_run})
    if(cpu_target)
      add_script_test(models/${folder}/${cpu_target} "${labels}" ${check} ${cpu_target} ${nncore_run})
    endif()
    if(cpu_target AND ARG_QUANTIZED AND CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu-aarch64)
      foreach(core cortex-a76 max)
        add_script_test(models/${folder}/${cpu_target}/${core} "${labels}" ${check} ${cpu_target}
                        qemu-aarch64 -cpu ${core} $<TARGET_FILE:nncore-run>)
      endforeach()
    endif()
    if(cpu_target AND ARG_HALVES AND CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu-aarch64)
      set(share 0.02)
      if(DEFINED shortfall_${folder})
        set(share ${shortfall_${folder}})
      endif()
      add_script_test(models/${folder}/halves_within_${share} "${labels}" ${check} ${cpu_target}
                      qemu-aarch64 -cpu cortex-a76 $<TARGET_FILE:nncore-run>)
      set_property(TEST models/${folder}/halves_within_${share} APPEND PROPERTY ENVIRONMENT HALVES=${share})
    endif()
  endforeach()
endfunction()

# Small models that once gave wrong results or were refused, each of which stands for a kind of fault.
function(check_regressions parent)
  file(GLOB folders RELATIVE ${NNCORE_SHARED_DIR} CONFIGURE_DEPENDS ${NNCORE_SHARED_DIR}/${parent}/*)
  if(NOT folders)
    set(folders ${parent}) # so that tests report it as absent
  endif()
  foreach(folder IN LISTS folders)
    foreach(target reference ${cpu_target})
      add_script_test(${folder}/${target} "" check_folder.sh ${NNCORE_SHARED_DIR}/${folder} ${target} ${nncore_run})
    endforeach()
  endforeach()
endfunction()

function(check_top_class name expected model picture labels)
  add_script_test(models/top_class/${name} "" top_class.sh ${expected} ${model} ${picture} ${labels}
                  ${nncore_run} ${ARGN})
endfunction()

include(cases.cmake)
