/* What an engine says of its program and its runs, from the IPU plan and the recorder. The caller holds its
 * lock. */
#ifndef AB_ENGINE_REPORTS_H
#define AB_ENGINE_REPORTS_H

#include "engine/state.h"

/* Sets up the recorder and any automatic report, before the back end is made with `options`. */
bool ab_engine_prepare_profile(abele_engine *engine, ab_engine_options *options);

/* Warns of tiles that are too full, or fails. */
bool ab_engine_check_tile_memory(const abele_engine *engine, bool overflow_is_error);

abele_profile *ab_engine_profile_of(const abele_engine *engine, bool has_runs);
char *ab_engine_summary_of(const abele_engine *engine);

/* Writes the automatic report, if there is one. A failure is only a warning. */
void ab_engine_write_report(const abele_engine *engine);

#endif
