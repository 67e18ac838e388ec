/* What an executable would be on an IPU, without running it. */
#ifndef ABELE_INSPECT_H
#define ABELE_INSPECT_H

#include <abele/executable.h>

ABELE_BEGIN_DECLARATIONS

typedef enum abele_inspect_format { ABELE_INSPECT_TEXT, ABELE_INSPECT_JSON } abele_inspect_format;

#define ABELE_ALL_TILES SIZE_MAX

/* Plans one replica for its target, and describes its inputs and outputs, each tile's memory, the cycles of
 * each step and every transfer of every exchange; or of those, only what concerns `tile`. None of the
 * executable's code is compiled, loaded or run; a separate process reads its bitcode, to count cycles. Unless
 * `fits` is NULL, it receives whether every tile is within its memory. Free the text with abele_free. */
ABELE_API ABELE_MUST_USE char *abele_executable_inspect(const abele_executable *executable,
                                                        abele_inspect_format format, size_t tile, bool *fits);

/* Estimates one run of a program, as CSV with a heading: spans of cycles, and how many tiles compute,
 * exchange and wait in each. A while loop is taken to run once and a branch to take its longest way. The
 * later runs of a loop have no rows. Free the text with abele_free. */
ABELE_API ABELE_MUST_USE char *abele_executable_intervals(const abele_executable *executable, size_t program);

ABELE_END_DECLARATIONS

#endif
