#include "output_file.h"

#include <abele/error.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *_Atomic open_draft;

static void remove_draft_and_die(int signal_number)
{
    const char *draft = open_draft;
    if (draft)
        unlink(draft);
    raise(signal_number);
}

/* Signals that are ignored or handled already stay so. */
static void watch_for_interrupts(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction cleaning = {.sa_handler = remove_draft_and_die, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction before;
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(signals[i], &cleaning, NULL);
    }
}

static void complain(const output_file *file)
{
    abele_error_raise(ABELE_ERROR_FILE, "cannot write '%s': %s", file->path, strerror(errno));
}

static FILE *create_draft(output_file *file)
{
    char *real = realpath(file->path, NULL); /* a symbolic link stays, and its file is replaced */
    file->target = real ? real : strdup(file->path);
    char *draft;
    if (!file->target)
        return NULL;
    /* The file's own name may be too long to add to. */
    const int directory_length = (int)(strlen(file->target) - strlen(basename(file->target)));
    if (asprintf(&draft, "%.*sabele-%d.tmp", directory_length, file->target, getpid()) < 0)
        return NULL;
    open_draft = file->draft = draft;
    watch_for_interrupts();
    return fopen(draft, "wbe");
}

static void forget(output_file *file)
{
    open_draft = NULL;
    free(file->target);
    free(file->draft);
    *file = (output_file){0};
}

bool output_open(output_file *file, const char *path)
{
    *file = (output_file){.path = path};
    struct stat status;
    const bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    file->stream = is_special ? fopen(path, "wbe") : create_draft(file);
    if (file->stream)
        return true;
    complain(file);
    forget(file);
    return false;
}

bool output_close(output_file *file, bool is_complete)
{
    const bool had_error = ferror(file->stream);
    const bool is_written = fclose(file->stream) == 0 && !had_error;
    const bool is_in_place =
        is_complete && is_written && (!file->draft || rename(file->draft, file->target) == 0);
    if (!is_written || (is_complete && !is_in_place))
        complain(file);
    if (!is_in_place && file->draft)
        unlink(file->draft);
    forget(file);
    return is_in_place;
}
