# Puts the headers that codelets include into the library, which then needs no install path to compile them.
# Included, this file adds the rule; run as a script, it writes the C source.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE codelet_inputs CONFIGURE_DEPENDS compat/codelet/* src/codelet/*)
  set(embedded ${PROJECT_BINARY_DIR}/embedded_codelet_headers.c)
  add_custom_command(
    OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${codelet_inputs} include/abele/vertex.h ${CMAKE_CURRENT_LIST_FILE}
    COMMENT "Embedding the codelet headers"
    VERBATIM)
  target_sources(abele_objects PRIVATE ${embedded})
  return()
endif()

set(rows "")
set(hashes "")
function(embed directory name)
  file(READ ${ROOT}/${directory}/${name} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(rows "${rows}    {\"${name}\", \"${escaped}\"},\n" PARENT_SCOPE)
endfunction()

embed(include abele/vertex.h)
file(GLOB_RECURSE names RELATIVE ${ROOT}/compat/codelet ${ROOT}/compat/codelet/*)
foreach(name ${names})
  embed(compat/codelet ${name})
endforeach()

file(GLOB generators ${ROOT}/src/codelet/*)
foreach(path ${generators})
  file(MD5 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(MD5 fingerprint "${rows}${hashes}")

file(WRITE ${OUTPUT}
     "#include \"codelet/embedded.h\"\n\n"
     "const ab_embedded_header ab_embedded_headers[] = {\n${rows}    {0}};\n\n"
     "const char ab_codelet_fingerprint[] = \"${fingerprint}\";\n")
