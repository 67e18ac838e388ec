/* Lowers a copy to moves. */
#ifndef AB_COMPILE_COPIES_H
#define AB_COMPILE_COPIES_H

#include "compile/compiler.h"

size_t ab_compile_copy(ab_compiler *compiler, const char *name, const abele_tensor *from,
                       const abele_tensor *to);

#endif
