# A project that declares its tests as Graphcore's do.
cmake_minimum_required(VERSION 3.20)
project(declares_tests LANGUAGES C)
enable_testing()

list(APPEND CMAKE_MODULE_PATH ${GCCS_CMAKE_DIR})
include(EnableCompilerWarnings)
include(AddUnitTest)
include(AddPythonUnitTest)
enable_compiler_warnings()

set(ENABLED_TEST_VARIANTS Cpu IpuModel2)
set(COMMON_ADD_EXECUTABLE_COMPILE_FLAGS -DCOMMON)
file(WRITE ${PROJECT_BINARY_DIR}/main.c "int main(void) { return 0; }\n")
add_unit_test(plain ${PROJECT_BINARY_DIR}/main.c)
add_unit_test(split ${PROJECT_BINARY_DIR}/main.c VARIANTS Hw IpuModel2 SUITES first)
add_python_unit_test(script a.py VARIANTS LABELS MATCHEXPR small ENV A=1 PYTHON3_PATH /bin/sh)
