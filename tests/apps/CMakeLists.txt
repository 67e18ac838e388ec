pkg_check_modules(picture_libraries REQUIRED IMPORTED_TARGET libjpeg spng)
target_sources(apps_jpeg_test PRIVATE jpeg_files.c)
target_link_libraries(apps_jpeg_test PRIVATE PkgConfig::picture_libraries)
add_dependencies(apps_jpeg_test abele-jpeg)
