abele_add_app(abele-probe SOURCES main.c measure.c patterns.c timeline.c)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
target_link_libraries(abele-probe PRIVATE PkgConfig::jansson)
