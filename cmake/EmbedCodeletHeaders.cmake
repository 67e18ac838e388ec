# Puts the headers that codelets include into the library, which then needs no install path to compile them.

include(${CMAKE_CURRENT_LIST_DIR}/Embed.cmake)
if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE codelet_inputs CONFIGURE_DEPENDS compat/codelet/* src/codelet/* ir/*)
  abele_embed_rule(embedded_codelet_headers.c "Embedding the codelet headers" ${codelet_inputs} include/abele/vertex.h
                   include/abele/quarter_bits.h)
  return()
endif()

set(rows "")
set(hashes "")
function(embed directory name)
  file(READ ${ROOT}/${directory}/${name} text)
  abele_string_literal(literal "${text}")
  set(rows "${rows}    {\"${name}\", ${literal}},\n" PARENT_SCOPE)
endfunction()

embed(include abele/vertex.h)
embed(include abele/quarter_bits.h)
file(GLOB_RECURSE names RELATIVE ${ROOT}/compat/codelet ${ROOT}/compat/codelet/*)
foreach(name ${names})
  embed(compat/codelet ${name})
endforeach()

file(GLOB_RECURSE generators ${ROOT}/src/codelet/* ${ROOT}/ir/*)
foreach(path ${generators})
  file(MD5 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(MD5 fingerprint "${rows}${hashes}")

file(WRITE ${OUTPUT}
     "#include \"codelet/toolchain/embedded.h\"\n\n"
     "const ab_embedded_header ab_embedded_headers[] = {\n${rows}    {0}};\n\n"
     "const char ab_codelet_fingerprint[] = \"${fingerprint}\";\n")
