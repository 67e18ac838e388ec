/* The programs that build codelets, and the machines that what they build is good for. */
#ifndef AB_CODELET_TOOLCHAIN_PROGRAMS_H
#define AB_CODELET_TOOLCHAIN_PROGRAMS_H

#include "codelet/toolchain/cache.h"

typedef enum ab_program { AB_CLANG, AB_IR_TOOL, AB_LINKER } ab_program;

/* The program's path, or NULL with no error if it is not installed. */
const char *ab_program_find(ab_arena *arena, ab_program program);

/* The same, but fails with ABELE_ERROR_CODELET. */
const char *ab_program_require(ab_arena *arena, ab_program program);

/* Adds a file's name, size and time, which tell one version of it from another without reading it. */
void ab_digest_add_stamp(ab_digest *digest, const char *path);

/* ABELE_CODELET_FLAGS, or "". */
const char *ab_environment_flags(void);

/* Code is built for this CPU alone, or for every one of an x86-64 level from 1 to AB_LAST_LEVEL. */
enum { AB_THIS_CPU = 0, AB_LAST_LEVEL = 4 };

bool ab_cpu_has_level(unsigned level);

/* Equal wherever code of this level means the same: it covers this version of Abele and ABELE_CODELET_FLAGS,
 * and for AB_THIS_CPU the CPU and the C library too. */
ab_digest ab_machine_digest(unsigned level);

/* What the first release stored with the code that it built on a machine like this one. */
ab_digest ab_first_machine_digest(void);

#endif
