cmake_minimum_required(VERSION 3.20)

file(STRINGS include/abele/common.h version_line REGEX "define ABELE_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(abele VERSION ${version} LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(ABELE_TESTS "Build the tests" OFF)
option(ABELE_BENCH "Build the benchmarks" OFF)
option(ABELE_WERROR "Treat warnings as errors" OFF)
set(ABELE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build directory is laid out as an installation is.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wconversion -ffp-contract=off $<$<BOOL:${ABELE_WERROR}>:-Werror>
                    "$<$<COMPILE_LANGUAGE:C>:-Wshadow;-Wmissing-prototypes;-Wvla>")
if(ABELE_SANITIZE)
  add_compile_options(-fsanitize=${ABELE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  if(CMAKE_C_COMPILER_ID STREQUAL Clang)
    # It alone objects to adding zero to a null pointer, which is how an empty array ends.
    add_compile_options(-fno-sanitize=pointer-overflow,function)
    add_compile_options(-Wno-pass-failed) # the checks keep `omp simd` loops from vectorising
    # Check mode and the limits on depth take locals to be on the stack.
    add_compile_options(-fsanitize-address-use-after-return=never -Qunused-arguments)
    foreach(sanitizer address thread) # as gcc does
      if(ABELE_SANITIZE MATCHES ${sanitizer})
        string(TOUPPER ${sanitizer} name)
        add_compile_definitions(__SANITIZE_${name}__=1)
      endif()
    endforeach()
  endif()
  add_link_options(-fsanitize=${ABELE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(dependencies REQUIRED IMPORTED_TARGET libdw libelf libxxhash libzstd jansson hwloc sleef)
# Any build of BLIS will do, but the serial one brings no OpenMP runtime into users' programs.
find_path(ABELE_BLIS_INCLUDE blis.h PATH_SUFFIXES blis-serial blis REQUIRED)
find_library(ABELE_BLIS_LIBRARY blis PATH_SUFFIXES blis-serial REQUIRED)
find_library(ABELE_ZYDIS_LIBRARY Zydis REQUIRED)
# oneDNN is opened when a program first needs it, so only its headers are used here.
find_path(ABELE_DNNL_INCLUDE dnnl.h REQUIRED)

# The same objects make the shared library, which exports the public API alone, and a static one, through
# which tests and abele-ir reach the internals.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(abele_objects OBJECT ${sources})
set_target_properties(abele_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(abele_objects PUBLIC include src)
target_compile_definitions(abele_objects PUBLIC _GNU_SOURCE)
target_compile_options(abele_objects PRIVATE -fno-semantic-interposition -UNDEBUG)
# These let the operators' loops vectorise, and change no value.
file(GLOB_RECURSE operator_sources src/ops/*.c)
set_property(SOURCE ${operator_sources} APPEND PROPERTY COMPILE_OPTIONS -fopenmp-simd -fno-math-errno -fno-trapping-math -fno-plt)
# Clang passes wide vectors to SLEEF in registers only if the whole file is compiled for them.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE src/ops/vector/avx2.c APPEND PROPERTY COMPILE_OPTIONS -mavx2)
  set_property(SOURCE src/ops/vector/avx512.c APPEND PROPERTY COMPILE_OPTIONS -mavx512f)
endif()
set_property(SOURCE src/cluster/membership.c APPEND PROPERTY INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/mpi)
target_link_libraries(abele_objects PUBLIC PkgConfig::dependencies Threads::Threads ${CMAKE_DL_LIBS} m)
include(src/ops/solve/lapack.cmake)
target_include_directories(abele_objects SYSTEM PRIVATE ${ABELE_BLIS_INCLUDE} ${ABELE_DNNL_INCLUDE})
target_link_libraries(abele_objects PUBLIC ${ABELE_BLIS_LIBRARY} ${ABELE_ZYDIS_LIBRARY})

add_library(abele_internals STATIC)
target_link_libraries(abele_internals PUBLIC abele_objects)

add_library(abele SHARED)
target_link_libraries(abele PRIVATE abele_objects)
target_include_directories(abele PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                        $<INSTALL_INTERFACE:include>)
set_target_properties(abele PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(abele PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(abele PRIVATE -Wl,-z,nodelete) # its signal handlers must outlast a dlclose
add_library(abele::abele ALIAS abele)

include(cmake/EmbedCodeletHeaders.cmake)
include(cmake/EmbedReportPage.cmake)
add_subdirectory(ir)
add_subdirectory(tools)
add_subdirectory(mpi)
add_subdirectory(compat)
add_subdirectory(python)
include(cmake/install.cmake)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  add_subdirectory(apps)
endif()
if(ABELE_BENCH)
  add_subdirectory(bench)
endif()
if(ABELE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
