/* Checking an executable that compile/ did not make. */
#ifndef AB_EXECUTABLE_VALIDATE_H
#define AB_EXECUTABLE_VALIDATE_H

#include "executable/executable.h"

/* Checks whatever a back end takes on trust when it indexes, divides or recurses. Fails with
 * ABELE_ERROR_FILE, naming the object at fault. The time is linear in the size of the executable.
 *
 * It does not prove that aliasing is settled: a file that writes an element twice gets an unspecified value
 * there. Kernels check their own operands and parameters when they are planned. */
bool ab_executable_validate(const abele_executable *executable);

#endif
