#include "output_file.h"

#include <abele/binding.h>
#include <abele/error.h>
#include <errno.h>
#include <fcntl.h>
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

static FILE *stream_of(int descriptor)
{
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!stream && descriptor >= 0)
        close(descriptor);
    return stream;
}

static FILE *create_draft(output_file *file)
{
    /* The file's own name may be too long to add to. */
    const int directory_length = (int)(strlen(file->target) - strlen(basename(file->target)));
    /* A process in another container, or on another machine, may have the same number. */
    int descriptor = -1;
    for (unsigned attempt = 0; descriptor < 0; attempt++) {
        char *draft;
        if (asprintf(&draft, "%.*sabele-%d-%u.tmp", directory_length, file->target, getpid(), attempt) < 0)
            return NULL;
        free(file->draft);
        file->draft = draft;
        descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor < 0 && errno != EEXIST)
            return NULL;
    }
    open_draft = file->draft;
    watch_for_interrupts();
    struct stat old;
    if (stat(file->target, &old) == 0)
        fchmod(descriptor, old.st_mode & 0777);
    return stream_of(descriptor);
}

static void forget(output_file *file)
{
    open_draft = NULL;
    abele_free(file->target);
    free(file->draft);
    *file = (output_file){0};
}

bool output_open(output_file *file, const char *path)
{
    *file = (output_file){.path = path};
    const int in_place = abele_file_destination(path, &file->target);
    file->stream = file->target ? create_draft(file) : stream_of(in_place);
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
