#include "base/log.h"

#include "base/error.h"
#include "base/file.h"
#include "base/option.h"
#include "base/process.h"
#include "base/table.h"

#include <abele/binding.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *const level_names[] = {"trace", "debug", "info", "warning", "error", "off"};

static pthread_once_t configured = PTHREAD_ONCE_INIT;
static ab_log_level threshold = AB_LOG_WARN;
static FILE *destination;

/* For the caller to free. */
static char *setting(const char *own, const char *poplar)
{
    char *value = ab_environment(own);
    return value ? value : ab_environment(poplar);
}

static FILE *open_log(const char *name)
{
    char *path = ab_path_expand_home(name), *ordinary;
    const int descriptor = abele_file_destination(path, &ordinary);
    FILE *file = ordinary ? fopen(ordinary, "ae") : descriptor < 0 ? NULL : fdopen(descriptor, "w");
    free(ordinary);
    free(path);
    return file;
}

static void choose_level(const char *name)
{
    /* Any start of a name will do, which covers Poplar's WARN and ERR. */
    for (ab_log_level level = AB_LOG_TRACE; level <= AB_LOG_OFF; level++)
        if (strncasecmp(name, level_names[level], strlen(name)) == 0) {
            threshold = level;
            return;
        }
    fprintf(stderr, "abele: warning: unknown log level '%s'; use trace, debug, info, warn, err or off\n",
            name);
}

static void configure(void)
{
    char *level = setting("ABELE_LOG_LEVEL", "POPLAR_LOG_LEVEL");
    if (level)
        choose_level(level);
    free(level);

    char *path = setting("ABELE_LOG_DEST", "POPLAR_LOG_DEST");
    if (!path || strcmp(path, "stderr") == 0)
        destination = stderr;
    else
        destination = strcmp(path, "stdout") == 0 ? stdout : open_log(path);
    if (!destination) {
        fprintf(stderr, "abele: warning: cannot log to '%s': %s\n", path, strerror(errno));
        destination = stderr;
    }
    free(path);
}

bool ab_log_enabled(ab_log_level level)
{
    pthread_once(&configured, configure);
    return level >= threshold;
}

void ab_log(ab_log_level level, const char *format, ...)
{
    if (!ab_log_enabled(level))
        return;
    va_list arguments;
    va_start(arguments, format);
    const size_t length =
        sizeof "abele: : " + strlen(level_names[level]) + (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    flockfile(destination);
    if (!ab_would_pass_size_limit(fileno(destination), length, true)) {
        fprintf(destination, "abele: %s: ", level_names[level]);
        va_start(arguments, format);
        vfprintf(destination, format, arguments);
        va_end(arguments);
        fputc('\n', destination);
        fflush(destination);
    }
    funlockfile(destination);
}

static void (*take_warning)(const char *text);

void ab_log_divert_warnings(void (*take)(const char *text))
{
    take_warning = take;
}

void abele_warn_once(const char *format, ...)
{
    static ab_table said;

    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    ab_process_lock();
    size_t *seen = ab_table_slot(&said, text, strlen(text));
    const bool is_new = *seen == AB_ABSENT;
    *seen = 1;
    ab_process_unlock();
    if (is_new && take_warning)
        take_warning(text);
    else if (is_new)
        ab_log(AB_LOG_WARN, "%s", text);
}
