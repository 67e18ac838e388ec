#include "engine/auto_report.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/table.h"

#include <abele/binding.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct ab_auto_report {
    char *folder;  /* absolute, since the program may change its own */
    size_t number; /* among the engines that named the folder, from 1 */
    bool is_announced;
    pid_t process;
    abele_engine *engine;
    void (*at_exit)(abele_engine *);
    ab_auto_report *next;
};

/* The lock guards the rest. It is held throughout the calls at exit, so no engine is freed under them. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ab_auto_report *living;
static ab_table engine_counts; /* by folder */

static void write_living(void)
{
    pthread_mutex_lock(&lock);
    for (; living; living = living->next)
        if (living->process == getpid())
            living->at_exit(living->engine);
    pthread_mutex_unlock(&lock);
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void watch_exit(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
    atexit(write_living);
}

/* Returns its absolute path, for the caller to free. */
static char *make_folder(const char *path)
{
    char *inside = ab_format("%s/", path);
    ab_make_parents(inside, 0777);
    char *real = access(inside, W_OK | X_OK) == 0 ? realpath(path, NULL) : NULL;
    if (!real)
        abele_error_raise(ABELE_ERROR_FILE,
                          "cannot write a profile in '%s': %s; name another folder in ABELE_PROFILE or "
                          "autoReport.directory",
                          path, strerror(errno));
    free(inside);
    return real;
}

ab_auto_report *ab_auto_report_create(const char *folder, abele_engine *engine,
                                      void (*at_exit)(abele_engine *))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char *real = make_folder(folder);
    if (!real)
        return NULL;
    pthread_once(&once, watch_exit);

    ab_auto_report *report = AB_NEW(ab_auto_report, 1);
    pthread_mutex_lock(&lock);
    size_t *count = ab_table_slot(&engine_counts, real, strlen(real));
    *count = *count == AB_ABSENT ? 1 : *count + 1;
    *report =
        (ab_auto_report){.folder = *count == 1 ? ab_strdup(real) : ab_format("%s/engine-%zu", real, *count),
                         .number = *count,
                         .process = getpid(),
                         .engine = engine,
                         .at_exit = at_exit,
                         .next = living};
    living = report;
    pthread_mutex_unlock(&lock);
    free(real);
    return report;
}

static bool save(const ab_auto_report *report, const abele_profile *profile, abele_profile_format format,
                 const char *name)
{
    char *path = ab_format("%s/%s", report->folder, name);
    ab_make_parents(path, 0777);
    const bool is_saved = abele_profile_save(profile, format, path);
    free(path);
    return is_saved;
}

static void announce(ab_auto_report *report)
{
    if (!report->is_announced && report->number <= 2 && ab_log_enabled(AB_LOG_WARN))
        fprintf(stderr,
                report->number == 1
                    ? "abele: wrote %s/report.html, with profile.json and trace.json\n"
                    : "abele: wrote the second engine's profile in %s; any more go beside it\n",
                report->folder);
    report->is_announced = true;
}

void ab_auto_report_write(ab_auto_report *report, abele_profile *profile)
{
    abele_error waiting, own;
    abele_error_take(&waiting);
    if (report->process == getpid() && save(report, profile, ABELE_PROFILE_JSON, "profile.json") &&
        save(report, profile, ABELE_PROFILE_TRACE, "trace.json") &&
        save(report, profile, ABELE_PROFILE_PAGE, "report.html"))
        announce(report);
    if (abele_error_take(&own) != ABELE_OK)
        abele_warn_once("the profile was not written: %s", own.message);
    ab_error_restore(&waiting);
    abele_profile_destroy(profile);
}

bool ab_auto_report_withdraw(ab_auto_report *report)
{
    if (!report)
        return false;
    pthread_mutex_lock(&lock);
    ab_auto_report **link = &living;
    while (*link && *link != report)
        link = &(*link)->next;
    const bool was_living = *link != NULL;
    if (was_living)
        *link = report->next;
    pthread_mutex_unlock(&lock);
    return was_living;
}

void ab_auto_report_destroy(ab_auto_report *report)
{
    if (!report)
        return;
    free(report->folder);
    free(report);
}
