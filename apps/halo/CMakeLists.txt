abele_add_app(abele-halo SOURCES main.c field.c report.c run.c stencil.c strategies.c CODELETS average.c)
