#include "outputs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* ---- Names ---- */

static bool ends_with(const char *text, const char *ending)
{
    const size_t length = strlen(text), ending_length = strlen(ending);
    return length >= ending_length && strcasecmp(text + length - ending_length, ending) == 0;
}

static output_format format_of_name(const char *path)
{
    if (ends_with(path, ".ppm") || ends_with(path, ".pgm") || ends_with(path, ".pnm"))
        return FORMAT_PPM;
    return ends_with(path, ".png") ? FORMAT_PNG : FORMAT_BY_NAME;
}

static bool name_in_directory(job *file, const char *directory, output_format format)
{
    const char *name = basename(file->input), *dot = strrchr(name, '.');
    const size_t stem = dot && dot != name ? (size_t)(dot - name) : strlen(name);
    const size_t size = strlen(directory) + stem + sizeof "/.ppm";
    file->output = allocate(size, 1);
    if (!file->output)
        return false;
    snprintf(file->output, size, "%s%s%.*s.%s", directory, ends_with(directory, "/") ? "" : "/", (int)stem,
             name, format == FORMAT_PNG ? "png" : "ppm");
    file->ending = format == FORMAT_PNG ? NULL : strrchr(file->output, '.') + 1;
    return true;
}

/* ---- Clashes ---- */

typedef struct entry {
    const job *file;
    dev_t device; /* of the input; both are zero if there is no such file */
    ino_t inode;
} entry;

static int by_output(const void *a, const void *b)
{
    return strcmp(((const entry *)a)->file->output, ((const entry *)b)->file->output);
}

static int by_identity(const void *a, const void *b)
{
    const entry *x = a, *y = b;
    return x->device != y->device ? (x->device > y->device) - (x->device < y->device)
                                  : (x->inode > y->inode) - (x->inode < y->inode);
}

static entry identify(const job *file, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (entry){file, status.st_dev, status.st_ino} : (entry){.file = file};
}

static exit_status check_spares_inputs(const command *used, const job *file, const entry *inputs,
                                       size_t count)
{
    const entry output = identify(file, file->output);
    const entry *input = output.inode ? bsearch(&output, inputs, count, sizeof output, by_identity) : NULL;
    return input ? usage_error(used, "writing '%s' would overwrite the input '%s'; give another -o",
                               file->output, input->file->input)
                 : STATUS_OK;
}

static exit_status check_clashes(const command *used, job *jobs, size_t count)
{
    entry *entries = allocate(count, sizeof *entries);
    if (!entries)
        return STATUS_FAILED;
    for (size_t i = 0; i < count; i++)
        entries[i] = identify(&jobs[i], jobs[i].input);

    exit_status status = STATUS_OK;
    qsort(entries, count, sizeof *entries, by_output);
    for (size_t i = 1; i < count && status == STATUS_OK; i++)
        if (by_output(&entries[i - 1], &entries[i]) == 0)
            status = usage_error(
                used, "'%s' and '%s' would both be written to '%s'; rename one, or decode them apart",
                entries[i - 1].file->input, entries[i].file->input, entries[i].file->output);

    qsort(entries, count, sizeof *entries, by_identity);
    for (job *file = jobs; file < jobs + count && status == STATUS_OK; file++) {
        status = check_spares_inputs(used, file, entries, count);
        if (file->ending && status == STATUS_OK) { /* It is not yet known to be in colour. */
            memcpy(file->ending, "pgm", sizeof "pgm");
            status = check_spares_inputs(used, file, entries, count);
            memcpy(file->ending, "ppm", sizeof "ppm");
        }
    }
    free(entries);
    return status;
}

/* ---- Plans ---- */

static exit_status plan_directory(const command *used, job *jobs, size_t count, const char *directory,
                                  output_format format)
{
    for (size_t i = 0; i < count; i++)
        if (!name_in_directory(&jobs[i], directory, format))
            return STATUS_FAILED;
    const exit_status status = check_clashes(used, jobs, count);
    if (status != STATUS_OK || mkdir(directory, 0777) == 0 || errno == EEXIST)
        return status;
    abele_error_raise(ABELE_ERROR_FILE, "cannot make the directory '%s': %s", directory, strerror(errno));
    return STATUS_FAILED;
}

exit_status plan_outputs(const command *used, job *jobs, size_t count, const char *target,
                         output_format *format)
{
    struct stat status;
    const bool exists = stat(target, &status) == 0;
    const output_format named = format_of_name(target);
    if (exists ? S_ISDIR(status.st_mode) : ends_with(target, "/") || (count > 1 && named == FORMAT_BY_NAME)) {
        *format = *format == FORMAT_PNG ? FORMAT_PNG : FORMAT_PPM;
        return plan_directory(used, jobs, count, target, *format);
    }
    if (count > 1)
        return usage_error(used, "%zu inputs need a directory, but '%s' names a file", count, target);
    if (*format == FORMAT_BY_NAME)
        *format = named;
    if (*format == FORMAT_BY_NAME)
        return usage_error(used, "end '%s' with .ppm or .png, or with / for a directory, or give --format",
                           target);

    jobs->output = allocate(strlen(target) + 1, 1);
    if (!jobs->output)
        return STATUS_FAILED;
    memcpy(jobs->output, target, strlen(target) + 1);
    return check_clashes(used, jobs, 1);
}
