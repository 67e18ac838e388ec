/* The files that ABELE_PROFILE and Poplar's autoReport options ask for: profile.json, trace.json and
 * report.html. The first engine of a process to name a folder writes there, and later ones in engine-2,
 * engine-3... inside it. */
#ifndef AB_ENGINE_AUTO_REPORT_H
#define AB_ENGINE_AUTO_REPORT_H

#include <abele/profile.h>

typedef struct ab_auto_report ab_auto_report;

/* Makes the folder, or fails with ABELE_ERROR_FILE. If the process exits while the report exists, it calls
 * `at_exit(engine)`, which may write it. */
ab_auto_report *ab_auto_report_create(const char *folder, abele_engine *engine,
                                      void (*at_exit)(abele_engine *));

/* Takes over `profile` and replaces the files. A failure is only a warning, and an error that is waiting on
 * this thread stays. The child of a fork writes nothing. */
void ab_auto_report_write(ab_auto_report *report, abele_profile *profile);

/* Ends the call at exit. Returns false if that has been made already, or `report` is NULL. */
bool ab_auto_report_withdraw(ab_auto_report *report);

/* It must have been withdrawn. NULL is ignored. */
void ab_auto_report_destroy(ab_auto_report *report);

#endif
