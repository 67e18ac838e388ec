# Poplar's libraries. The headers hold all their C++, so each is libabele under another name.

include(${PROJECT_SOURCE_DIR}/cmake/poplar_libraries.cmake)

add_library(abele_poplar INTERFACE)
add_library(abele::poplar ALIAS abele_poplar)
set_target_properties(abele_poplar PROPERTIES EXPORT_NAME poplar)
target_include_directories(abele_poplar INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/codelet>)
target_link_libraries(abele_poplar INTERFACE abele)

# The names that a project expects, if it has brought Abele in with add_subdirectory or FetchContent.
foreach(library ${abele_poplar_libraries} ${abele_poplar_target_aliases})
  add_library(${library} ALIAS abele_poplar)
endforeach()

add_library(abele_link_anchor OBJECT link_anchor.c)
target_include_directories(abele_link_anchor PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(abele_link_anchor PRIVATE -g0 -fno-lto -fno-sanitize=all)
set_target_properties(abele_link_anchor PROPERTIES POSITION_INDEPENDENT_CODE ON)
