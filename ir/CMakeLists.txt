# abele-ir, the one program that links LLVM. libabele looks for it in ../libexec.

find_program(ABELE_LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config REQUIRED)
foreach(question version includedir libdir bindir)
  execute_process(COMMAND ${ABELE_LLVM_CONFIG} --${question} OUTPUT_VARIABLE llvm_${question}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
string(REGEX MATCH "^[0-9]+" llvm_major "${llvm_version}")
if(llvm_major LESS 19)
  message(FATAL_ERROR "${ABELE_LLVM_CONFIG} is of LLVM ${llvm_version}, and Abele needs 19 or later; install "
                      "clang-19 and llvm-19-dev, or set ABELE_LLVM_CONFIG")
endif()
find_library(ABELE_LLVM_LIBRARY NAMES LLVM-${llvm_major} LLVM HINTS ${llvm_libdir} REQUIRED)
file(REAL_PATH ${ABELE_LLVM_LIBRARY} llvm_library) # Debian's links to it are only in the package for developers

# LLVM reads no bitcode that is newer than itself, so the compiler is that of the same release.
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/codelet/toolchain/programs.c DIRECTORY ${PROJECT_SOURCE_DIR} APPEND
             PROPERTY COMPILE_DEFINITIONS AB_LLVM_MAJOR="${llvm_major}" AB_LLVM_PROGRAMS="${llvm_bindir}")

file(GLOB_RECURSE ir_sources CONFIGURE_DEPENDS *.c)
add_executable(abele_ir ${ir_sources})
set_target_properties(abele_ir PROPERTIES OUTPUT_NAME abele-ir RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec
                                          INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(abele_ir SYSTEM PRIVATE ${llvm_includedir})
target_link_libraries(abele_ir PRIVATE abele_internals ${llvm_library})
target_link_options(abele_ir PRIVATE -Wl,--as-needed)
add_dependencies(abele abele_ir)
install(TARGETS abele_ir RUNTIME DESTINATION libexec)
