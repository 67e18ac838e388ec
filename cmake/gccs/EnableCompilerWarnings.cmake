# Turns on the usual warnings for the C and C++ targets that are added afterwards, here and in subdirectories.
function(enable_compiler_warnings)
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>:-Wall>"
                      "$<$<COMPILE_LANG_AND_ID:C,GNU,Clang,AppleClang>:-Wall>")
endfunction()
