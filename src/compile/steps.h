/* Lowers programs to steps. */
#ifndef AB_COMPILE_STEPS_H
#define AB_COMPILE_STEPS_H

#include "compile/compiler.h"

/* Appends the steps at which the programs begin to the executable's list. */
bool ab_compile_programs(ab_compiler *compiler, size_t count, abele_program *const *programs,
                         const abele_settings *settings);

#endif
