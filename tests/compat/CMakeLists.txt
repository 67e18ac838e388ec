# Each NAME_test.cpp is the test compat/NAME. They are one program, unoptimised, to keep the build short.

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
add_executable(compat_test harness.cpp ${sources})
set_target_properties(compat_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(compat_test PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(compat_test PRIVATE -O0 -g1)
if(ABELE_SANITIZE) # instrumenting the headers once for each file would take most of the build
  set_target_properties(compat_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
target_link_libraries(compat_test PRIVATE abele::poplar)
foreach(source ${sources})
  string(REPLACE "_test.cpp" "" name ${source})
  abele_add_test(compat/${name} compat_test ${name})
endforeach()

if(NOT ABELE_SANITIZE)
  set(check ${CMAKE_CURRENT_SOURCE_DIR}/check_headers.sh)
  foreach(compiler g++ clang++)
    find_program(${compiler}_path ${compiler})
    if(${compiler}_path)
      abele_add_test(compat/language_levels_${compiler} ${check} levels ${${compiler}_path})
    endif()
  endforeach()
  # clang reads only what it needs of a precompiled header, which is several times quicker.
  find_program(quickest_compiler NAMES clang++ ${CMAKE_CXX_COMPILER})
  abele_add_test(compat/headers_alone ${check} alone ${quickest_compiler})
endif()
