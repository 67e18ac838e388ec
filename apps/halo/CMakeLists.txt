abele_add_app(abele-halo SOURCES main.c field.c report.c run.c stencil.c strategies.c CODELETS average.c)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
target_link_libraries(abele-halo PRIVATE PkgConfig::jansson)
