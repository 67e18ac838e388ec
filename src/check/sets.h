/* Shares a compute set among threads, and finds races between its vertices. */
#ifndef AB_CHECK_SETS_H
#define AB_CHECK_SETS_H

#include "check/checker.h"

bool ab_sets_prepare(ab_checker *checker);
void ab_sets_free(ab_checker *checker);
bool ab_sets_run(ab_replay_observer *observer, size_t set, void *const *objects, size_t replica);

#endif
