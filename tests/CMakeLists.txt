# Each tests/FOLDER/NAME_test.c is one cmocka program, and the test FOLDER/NAME.

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}")
# Kernels register themselves, so nothing refers to their objects.
target_link_libraries(test_support PUBLIC -Wl,--whole-archive abele_internals -Wl,--no-whole-archive PkgConfig::cmocka)
add_dependencies(test_support abele_ir)
target_compile_options(test_support PUBLIC -Wno-unused-parameter) # cmocka gives every test a `state`

# Tests keep their codelets out of the user's cache, and build them with the library's sanitizers.
set(test_environment ABELE_CACHE_DIR=${PROJECT_BINARY_DIR}/codelet-cache)
if(ABELE_SANITIZE)
  list(APPEND test_environment ABELE_CODELET_FLAGS=-fsanitize=${ABELE_SANITIZE})
endif()

# abele_add_test(NAME COMMAND...). Tests whose folder starts threads get the label "threaded", and the
# target threaded_tests builds them.
add_custom_target(threaded_tests)
function(abele_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 600)
  if(name MATCHES "^(host|optimise|runtime|engine|ops|profile|check)/|^apps/jpeg")
    set_tests_properties(${name} PROPERTIES LABELS threaded)
    if(TARGET ${ARGV1})
      add_dependencies(threaded_tests ${ARGV1})
    endif()
  endif()
endfunction()

file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
if(ABELE_SANITIZE) # which refuses RTLD_DEEPBIND, and whose allocator may be locked in the child of a threaded process
  list(REMOVE_ITEM test_sources ops/neighbours_test.c)
endif()
foreach(source ${test_sources})
  string(REGEX REPLACE "_test\\.c$" "" name ${source})
  string(REPLACE "/" "_" target ${name}_test)
  add_executable(${target} ${source})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE test_support)
  abele_add_test(${name} ${target})
endforeach()

add_dependencies(tools_command_test abele_command)
add_dependencies(runtime_dlopen_test abele)
if(TARGET ops_neighbours_test)
  set_target_properties(ops_neighbours_test PROPERTIES ENABLE_EXPORTS ON)
endif()

# Folders whose tests need more than that have a CMakeLists.txt.
file(GLOB folder_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${folder_lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

if(NOT ABELE_SANITIZE)
  file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
  abele_add_test(docs/examples ${CMAKE_CURRENT_SOURCE_DIR}/docs/examples.sh ${PROJECT_BINARY_DIR} ${pages})
  abele_add_test(apps/heat $<TARGET_FILE:heat> ${CMAKE_CURRENT_BINARY_DIR}/heat.png)
endif()
