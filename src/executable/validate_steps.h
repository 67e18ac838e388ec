/* The checks of steps and programs, which come after those of all that they refer to. */
#ifndef AB_EXECUTABLE_VALIDATE_STEPS_H
#define AB_EXECUTABLE_VALIDATE_STEPS_H

#include "executable/validator.h"

ab_flaw ab_validate_step(ab_validator *self, size_t index);
ab_flaw ab_validate_program(ab_validator *self, size_t index);

#endif
