/* Lowers compute sets, and gathers their vertex types. */
#ifndef AB_COMPILE_SETS_H
#define AB_COMPILE_SETS_H

#include "compile/compiler.h"

size_t ab_compile_execute(ab_compiler *compiler, const char *name, size_t set);

/* Gives the executable the vertex types that its sets use, ready to run. */
void ab_compile_vertex_types(ab_compiler *compiler);

#endif
