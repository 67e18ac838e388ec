# What the scripts that put files into the library share. Each is included, to add its rule, and then run by
# that rule with ROOT and OUTPUT set, to write a C source.

# abele_embed_rule(SOURCE COMMENT INPUT...): the calling script makes SOURCE whenever an input changes.
function(abele_embed_rule source comment)
  set(output ${PROJECT_BINARY_DIR}/${source})
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${output} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_LIST_FILE} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT ${comment}
    VERBATIM)
  target_sources(abele_objects PRIVATE ${output})
endfunction()

# Sets the variable `result` to a C string literal that holds `text`.
function(abele_string_literal result text)
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(${result} "\"${escaped}\"" PARENT_SCOPE)
endfunction()
