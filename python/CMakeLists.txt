# The Python package, in lib/python. It opens the library through a link in its own lib/.

if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR OR ABELE_SANITIZE)
  return()
endif()
find_program(ABELE_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python 3 that has cffi")

set(package ${PROJECT_BINARY_DIR}/lib/python/abele)
set(library libabele.so.${PROJECT_VERSION_MAJOR})
file(GLOB modules CONFIGURE_DEPENDS abele/*.py abele/*.pyi abele/py.typed)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/abele/*.h)
add_custom_command(
  OUTPUT ${package}/_declarations.py
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${package}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${package}/lib
  COMMAND ${CMAKE_COMMAND} -E copy ${modules} ${package}
  COMMAND ${CMAKE_COMMAND} -E create_symlink ../../../${library} ${package}/lib/libabele.so
  COMMAND ${ABELE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/declare.py ${CMAKE_C_COMPILER} ${PROJECT_SOURCE_DIR}/include
          ${package}/_declarations.py
  DEPENDS ${modules} ${headers} declare.py
  VERBATIM)
add_custom_target(abele_python ALL DEPENDS ${package}/_declarations.py)
add_dependencies(abele_python abele)
install(DIRECTORY ${package} DESTINATION lib/python PATTERN __pycache__ EXCLUDE)
