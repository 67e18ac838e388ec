#include "output_file.h"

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

/* `old` describes the file that it will replace, or is NULL. */
static FILE *create_draft(output_file *file, const struct stat *old)
{
    /* A symbolic link stays, and its file is replaced. */
    file->target = old ? realpath(file->path, NULL) : strdup(file->path);
    if (!file->target)
        return NULL;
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
    if (old)
        fchmod(descriptor, old->st_mode & 0777);
    return stream_of(descriptor);
}

/* As /dev/stdout is. If that leads to a file, replacing it would lose what else the shell has put there. */
static bool is_link_to_stdout(const char *path, const struct stat *status)
{
    struct stat link, out;
    return lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && fstat(STDOUT_FILENO, &out) == 0 &&
           out.st_dev == status->st_dev && out.st_ino == status->st_ino;
}

static FILE *open_stream(output_file *file)
{
    struct stat status;
    if (stat(file->path, &status) != 0)
        return create_draft(file, NULL);
    if (is_link_to_stdout(file->path, &status))
        return stream_of(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    return S_ISREG(status.st_mode) ? create_draft(file, &status) : fopen(file->path, "wbe");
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
    file->stream = open_stream(file);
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
