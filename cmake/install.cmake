# The installation. No file in it names the prefix, so it can be moved. The layout is fixed, with lib/ on
# every system, because builds written for the Poplar SDK look there.

include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/poplar_libraries.cmake)
set(staging ${PROJECT_BINARY_DIR}/staging)

install(TARGETS abele abele_poplar EXPORT abele LIBRARY DESTINATION lib)
install(DIRECTORY include/ compat/include/ compat/codelet/ DESTINATION include)
install(FILES cmake/enable.sh tools/gdb/abele-gdb.py DESTINATION share/abele)
install(FILES LICENSE README.md DESTINATION share/doc/abele)
install(DIRECTORY docs DESTINATION share/doc/abele)

if(TARGET popc)
  add_executable(abele::popc ALIAS popc)
  add_executable(popc_bin ALIAS popc)
  set_target_properties(popc PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  install(TARGETS popc EXPORT abele RUNTIME DESTINATION bin)
endif()

# For -lpoplar and its siblings. compat/link_anchor.c explains why they are linker scripts.
install(FILES $<TARGET_OBJECTS:abele_link_anchor> DESTINATION lib RENAME abele_link_anchor.o)
file(CONFIGURE OUTPUT ${staging}/linker_script
     CONTENT "INPUT(abele_link_anchor.o libabele.so.${PROJECT_VERSION_MAJOR})\n")
foreach(library ${abele_poplar_libraries})
  install(FILES ${staging}/linker_script DESTINATION lib RENAME lib${library}.so)
endforeach()

# For find_package.
install(EXPORT abele NAMESPACE abele:: FILE abele-targets.cmake DESTINATION lib/cmake/abele)
write_basic_package_version_file(${staging}/abele-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/abele-config.cmake ${staging}/abele-config-version.cmake DESTINATION lib/cmake/abele)

configure_file(cmake/poplar-config.cmake.in ${staging}/poplar-config.cmake @ONLY)
write_basic_package_version_file(${staging}/poplar-config-version.cmake VERSION ${abele_poplar_version}
                                 COMPATIBILITY AnyNewerVersion)
foreach(package ${abele_poplar_packages})
  foreach(kind config config-version)
    install(FILES ${staging}/poplar-${kind}.cmake DESTINATION lib/cmake/${package} RENAME ${package}-${kind}.cmake)
  endforeach()
endforeach()

install(DIRECTORY cmake/gccs DESTINATION lib/cmake)

# For pkg-config.
configure_file(cmake/abele.pc.in ${staging}/abele.pc @ONLY)
install(FILES ${staging}/abele.pc DESTINATION lib/pkgconfig)
