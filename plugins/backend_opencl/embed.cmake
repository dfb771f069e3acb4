# Writes OUTPUT, the C file behind driver/sources.h, from the kernels in FOLDER.

function(append_text declaration)
  set(bytes "")
  foreach(path IN LISTS ARGN)
    # The directive makes a compiler's log name the file and line as they are here.
    get_filename_component(name ${path} NAME)
    string(HEX "#line 1 \"${name}\"\n" directive)
    file(READ ${path} content HEX)
    string(APPEND bytes ${directive} ${content})
  endforeach()
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  set(source "${source}${declaration}[] = {${bytes}0};\n" PARENT_SCOPE)
endfunction()

set(source "#include \"driver/sources.h\"\n")
file(GLOB prelude ${FOLDER}/prelude/*.cl)
append_text("const char kernel_prelude" ${FOLDER}/params.h ${FOLDER}/rules.h ${prelude})

file(GLOB kernels ${FOLDER}/*.cl)
foreach(path IN LISTS kernels)
  get_filename_component(name ${path} NAME_WE)
  append_text("static const char ${name}_text" ${path})
  string(APPEND table "{\"${name}\", ${name}_text},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}const kernel_source kernel_sources[] = {\n${table}{0, 0}};\n")
