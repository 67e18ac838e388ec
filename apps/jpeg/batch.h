/* Decoding a batch of files in one run of one engine.
 *
 *     reader's thread:   file -> bands of coefficients -> queue
 *     calling thread:    queue -> strips -> IO tiles -> compute tiles -> IO tiles -> bands of pixels -> file
 *
 * Nothing holds a whole picture, except libjpeg for a file of several scans. */
#ifndef JPEG_BATCH_H
#define JPEG_BATCH_H

#include "job.h"

/* Does the jobs in order, printing each one's fault as it is found, and counts the passes. Returns false,
 * with an error raised, only if the batch could not go on. */
bool decode_batch(job *jobs, size_t count, const decode_options *options, size_t *passes);

#endif
