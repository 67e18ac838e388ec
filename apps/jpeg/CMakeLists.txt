pkg_check_modules(jpeg_libraries REQUIRED IMPORTED_TARGET libjpeg)

abele_add_app(abele-jpeg SOURCES batch.c codelets.c image.c main.c outputs.c overrun.c queue.c reader.c report.c
              source.c tiles.c CODELETS strip.h codelets.c)
target_link_libraries(abele-jpeg PRIVATE PkgConfig::jpeg_libraries Threads::Threads)
set_source_files_properties(codelets.c PROPERTIES COMPILE_OPTIONS -O3)
