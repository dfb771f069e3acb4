add_subdirectory(cpu) # first, for the function that it defines
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM folders REPLACE /CMakeLists.txt "")
list(REMOVE_ITEM folders cpu)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
