# Complete C programs, on the public API alone.

pkg_check_modules(spng REQUIRED IMPORTED_TARGET spng)

add_executable(heat heat/heat.c heat/picture.c)
set_target_properties(heat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/demo)
target_compile_definitions(heat PRIVATE HEAT_CODELET="${CMAKE_CURRENT_SOURCE_DIR}/heat/diffuse.c")
target_link_libraries(heat PRIVATE abele PkgConfig::spng m)

file(GLOB folder_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${folder_lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
