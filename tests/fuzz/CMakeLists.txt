# Each NAME_fuzz.c is a harness (see fuzz.h), and the test fuzz/NAME. In the build that the script `run` makes,
# it is also the libFuzzer program NAME_fuzzer.

add_library(fuzz_support OBJECT fuzz.c)
add_library(fuzz_seeded OBJECT seeded.c)
add_library(fuzz_libfuzzer OBJECT libfuzzer.c)
foreach(library fuzz_support fuzz_seeded fuzz_libfuzzer)
  target_link_libraries(${library} PUBLIC test_support)
endforeach()

if(ABELE_SANITIZE MATCHES fuzzer)
  # Unlike gcc, clang objects to adding zero to a null pointer, as the end of an empty array does.
  target_compile_options(abele_objects PUBLIC -fno-sanitize=pointer-overflow -Wno-pass-failed)
endif()

file(GLOB harnesses CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_fuzz.c)
foreach(harness ${harnesses})
  string(REGEX REPLACE "_fuzz\\.c$" "" name ${harness})
  if(ABELE_SANITIZE MATCHES fuzzer)
    set(target ${name}_fuzzer)
    add_executable(${target} ${harness})
    target_link_libraries(${target} PRIVATE fuzz_support fuzz_libfuzzer -fsanitize=fuzzer)
  else()
    set(target fuzz_${name}_test)
    add_executable(${target} ${harness})
    target_link_libraries(${target} PRIVATE fuzz_support fuzz_seeded)
    abele_add_test(fuzz/${name} ${target})
  endif()
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()
