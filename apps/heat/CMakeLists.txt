abele_add_app(heat UNINSTALLED SOURCES heat.c CODELETS diffuse.c)
set_target_properties(heat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/demo)
