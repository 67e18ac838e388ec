/* Deciding where each picture goes, before anything is written. */
#ifndef JPEG_OUTPUTS_H
#define JPEG_OUTPUTS_H

#include "command_line.h"
#include "job.h"

typedef enum output_format { FORMAT_PPM, FORMAT_PNG, FORMAT_BY_NAME } output_format;

/* Gives each job an output, which the caller frees, settles `*format`, and makes the directory if `target`
 * means one. It refuses to give two jobs one name, or to put an output where an input is. */
exit_status plan_outputs(const command *used, job *jobs, size_t count, const char *target,
                         output_format *format);

#endif
