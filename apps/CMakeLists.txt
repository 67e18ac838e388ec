# Complete C programs, on the public API alone.

pkg_check_modules(app_libraries REQUIRED IMPORTED_TARGET spng jansson)

file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(app_common STATIC ${common_sources})
target_include_directories(app_common PUBLIC common)
target_link_libraries(app_common PUBLIC abele_command_line PkgConfig::app_libraries m)

# abele_add_app(NAME [UNINSTALLED] SOURCES FILE... [CODELETS FILE...]) builds and installs the program NAME. The text
# of a codelet such as average.c is linked in as `const char average_source[]`, so the program needs no files.
function(abele_add_app name)
  cmake_parse_arguments(PARSE_ARGV 1 app "UNINSTALLED" "" "SOURCES;CODELETS")
  add_executable(${name} ${app_SOURCES})
  foreach(codelet ${app_CODELETS})
    get_filename_component(stem ${codelet} NAME_WE)
    file(READ ${codelet} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" text "${hex}")
    file(CONFIGURE OUTPUT ${stem}_source.c CONTENT "const char @stem@_source[] = \"@text@\";\n" @ONLY)
    target_sources(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${stem}_source.c)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${codelet})
  endforeach()
  target_link_libraries(${name} PRIVATE app_common)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  if(NOT app_UNINSTALLED)
    install(TARGETS ${name} RUNTIME DESTINATION bin)
  endif()
endfunction()

file(GLOB folder_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${folder_lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
