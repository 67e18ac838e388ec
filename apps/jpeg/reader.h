/* The host's work: libjpeg undoes the entropy coding, and with --idct host the DCT too. */
#ifndef JPEG_READER_H
#define JPEG_READER_H

#include "job.h"
#include "queue.h"

/* For each job in turn, sets its picture and queues its bands, and then one band that marks its end. A file
 * that libjpeg so much as warns about ends early, with a fault. Returns early if the queue is closed. */
void read_files(job *jobs, size_t count, const decode_options *options, band_queue *queue);

#endif
