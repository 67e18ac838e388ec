abele_add_app(train UNINSTALLED SOURCES train.c)
