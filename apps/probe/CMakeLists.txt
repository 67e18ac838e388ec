abele_add_app(abele-probe SOURCES main.c measure.c patterns.c timeline.c)
