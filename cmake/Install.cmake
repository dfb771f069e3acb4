# What other projects get: the targets nncore::nncore (for applications), nncore::plugin (the headers
# alone), nncore::generate and nncore::run, a relocatable installed tree, and a Debian package.

include(CMakePackageConfigHelpers)

add_library(nncore::nncore ALIAS nncore)
add_library(nncore::plugin ALIAS nncore_headers)
set_target_properties(nncore_headers PROPERTIES EXPORT_NAME plugin)

# A project that builds only its own targets still needs the plugins at run time.
if(enabled_plugins AND NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(nncore ${enabled_plugins})
endif()

set(source_dir ${PROJECT_SOURCE_DIR}/packaging)
set(generated_dir ${PROJECT_BINARY_DIR}/packaging)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nncore)

install(TARGETS nncore nncore_headers EXPORT nncore)
if(enabled_plugins)
  install(TARGETS ${enabled_plugins} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/nncore)
endif()
install(DIRECTORY core/include/nncore TYPE INCLUDE)
install(DIRECTORY config/ DESTINATION ${CMAKE_INSTALL_DATADIR}/nncore/config)
install(DIRECTORY docs/ TYPE DOC)
install(DIRECTORY examples/plugin DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(FILES LICENSE TYPE DOC RENAME copyright)

# The shared library reads PREFIX/etc/nncore.ini, or for a prefix named usr the etc beside that. The prefix is
# known only when installing. A file that is there already may have been edited, and stays.
if(NOT NNCORE_STATIC)
  install(CODE "set(default_settings \"${PROJECT_SOURCE_DIR}/config/nncore.ini\")")
  install(CODE [[
    string(REGEX REPLACE "/usr/?$" "" settings_root "${CMAKE_INSTALL_PREFIX}")
    if(NOT EXISTS "$ENV{DESTDIR}${settings_root}/etc/nncore.ini")
      file(INSTALL "${default_settings}" DESTINATION "${settings_root}/etc")
    endif()
  ]])
endif()

if(TARGET nncore-generate)
  install(TARGETS nncore-generate EXPORT nncore)
  install(DIRECTORY generate/include/nncore TYPE INCLUDE)
endif()

if(TARGET nncore-run)
  add_executable(nncore::run ALIAS nncore-run)
  file(RELATIVE_PATH library_from_tool ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(nncore-run PROPERTIES EXPORT_NAME run)
  if(NOT NNCORE_STATIC)
    set_target_properties(nncore-run PROPERTIES INSTALL_RPATH "$ORIGIN/${library_from_tool}")
  endif()
  install(TARGETS nncore-run EXPORT nncore)
  install(FILES ${source_dir}/nncore-run.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${source_dir}/nncore-run.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME nncore-run)
endif()

install(EXPORT nncore NAMESPACE nncore:: FILE nncore-targets.cmake DESTINATION ${package_dir})
configure_package_config_file(${source_dir}/nncore-config.cmake.in ${generated_dir}/nncore-config.cmake
                              INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(${generated_dir}/nncore-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${generated_dir}/nncore-config.cmake ${generated_dir}/nncore-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM static_dependencies REPLACE "^Threads::Threads$" pthread)
list(TRANSFORM static_dependencies REPLACE "^.*/lib([^/]*)\\.(a|so)$" "\\1")
list(TRANSFORM static_dependencies PREPEND -l)
string(JOIN " " link_flags -lnncore ${static_dependencies})
configure_file(${source_dir}/nncore.pc.in ${generated_dir}/nncore.pc @ONLY)
install(FILES ${generated_dir}/nncore.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL AND NOT NNCORE_STATIC)
  file(WRITE ${generated_dir}/conffiles "/etc/nncore.ini\n")
  file(WRITE ${generated_dir}/triggers "activate-noawait ldconfig\n")
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The nncore project" CACHE STRING "The package's maintainer")
  set(CPACK_PACKAGE_DESCRIPTION "The library, its plugins and headers, and the nncore-run tool.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1 | libopencl1, opencl-icd")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${generated_dir}/conffiles ${generated_dir}/triggers)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^armv[78]")
    set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE armhf)
  endif()
  include(CPack)
endif()
