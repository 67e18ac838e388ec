#include "batch.h"

#include "command_line.h"
#include "picture_writer.h"
#include "progress.h"
#include "queue.h"
#include "reader.h"
#include "tiles.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PASSES_IN_FLIGHT = 3 }; /* one arriving, one on the compute tiles and one leaving */

/* What is needed to put a pass's pixels away. A pass holds part of one file. */
typedef struct ticket {
    job *file;
    size_t mcus;
    bool ends_file;
    char fault[FAULT_SIZE];
} ticket;

typedef struct batch {
    job *jobs;
    size_t job_count;
    const decode_options *options;
    band_queue queue;

    pass_header header; /* these two are the buffers of their streams */
    uint32_t more;
    ticket tickets[MOST_PASSES_IN_FLIGHT];
    size_t passes_packed, passes_unpacked, files_packed;

    picture_writer writer;
    bool is_writing;
    band pixels;
    size_t rows_left;
    progress meter;
} batch;

/* ---- To the tiles ---- */

/* Fills a strip from the queue, or as much of it as the file has left. */
static void pack_strip(batch *self, ticket *pass, mcu_row *strip)
{
    do {
        band *next = queue_front(&self->queue);
        pass->ends_file = next->mcus.length == 0;
        if (pass->ends_file) {
            memcpy(pass->fault, next->fault, sizeof pass->fault);
        } else {
            const strip_format *format = &pass->file->picture.format;
            const layout shape = input_layout(format);
            strip->length = format->mcus;
            pass->mcus += copy_mcus(&shape, &next->mcus, strip, SIZE_MAX);
        }
        if (pass->ends_file || next->mcus.position == next->mcus.length)
            queue_pop(&self->queue);
    } while (!pass->ends_file && strip->position < strip->length);
}

static bool pack_pass(void *context, void *data)
{
    batch *self = context;
    int16_t(*strips)[STRIP_SAMPLES] = data;
    ticket *pass = &self->tickets[self->passes_packed++ % MOST_PASSES_IN_FLIGHT];
    *pass = (ticket){.file = &self->jobs[self->files_packed]};

    self->header.strips = 0;
    while (self->header.strips < self->options->tiles && !pass->ends_file) {
        mcu_row strip = {.bytes = (unsigned char *)strips[self->header.strips]};
        pack_strip(self, pass, &strip);
        if (strip.position > 0)
            self->header.strips++;
    }
    self->header.format = pass->file->picture.format;
    self->files_packed += pass->ends_file;
    self->more = self->files_packed < self->job_count;
    return true;
}

/* ---- From the tiles ---- */

static bool begin_file(batch *self, job *file)
{
    const image *source = &file->picture;
    if (file->ending && source->format.colours == COLOUR_GREY)
        memcpy(file->ending, "pgm", sizeof "pgm");
    if (!band_clear(&self->pixels, source->mcus_across, pixel_layout(&source->format).mcu_bytes)) {
        abele_error_raise(ABELE_ERROR_MEMORY, "cannot decode '%s': out of memory", file->input);
        return false;
    }
    self->rows_left = source->height;
    if (self->job_count == 1)
        self->meter = progress_start("rows", source->height);
    const picture like = {source->width, source->height, format_channels(&source->format),
                          .orientation = file->orientation};
    self->is_writing = picture_writer_open(&self->writer, file->output, self->options->is_png, &like);
    return self->is_writing;
}

static bool write_band(batch *self, plane_shape plane)
{
    const size_t rows = self->rows_left < plane.rows ? self->rows_left : plane.rows;
    mcu_row *mcus = &self->pixels.mcus;
    self->rows_left -= rows;
    mcus->position = 0;
    return picture_writer_add(&self->writer, mcus->bytes, rows, mcus->length * plane.bytes);
}

static bool write_strips(batch *self, const ticket *pass, unsigned char (*strips)[STRIP_PIXEL_BYTES])
{
    const strip_format *format = &pass->file->picture.format;
    const layout shape = pixel_layout(format);
    mcu_row *mcus = &self->pixels.mcus;
    for (size_t left = pass->mcus; left > 0; strips++)
        for (mcu_row strip = {*strips, format->mcus, 0}; left > 0 && strip.position < strip.length;) {
            left -= copy_mcus(&shape, &strip, mcus, left);
            if (mcus->position == mcus->length && !write_band(self, shape.planes[0]))
                return false;
        }
    return true;
}

/* Keeps the file if it is complete. Otherwise it takes the waiting error as the job's fault, and prints it.
 */
static bool end_file(batch *self, job *file, bool is_complete)
{
    file->is_written = self->is_writing && picture_writer_close(&self->writer, is_complete);
    self->is_writing = false;
    if (file->is_written)
        return true;
    abele_error error;
    abele_error_take(&error);
    file->fault = strdup(error.message);
    abele_error_raise(error.code, "%s", error.message);
    if (!file->fault)
        return false;
    progress_clear(&self->meter);
    print_error();
    return true;
}

static bool unpack_pass(void *context, void *data)
{
    batch *self = context;
    const ticket *pass = &self->tickets[self->passes_unpacked++ % MOST_PASSES_IN_FLIGHT];
    job *file = pass->file;
    progress_update(&self->meter, self->job_count == 1 && self->is_writing
                                      ? file->picture.height - self->rows_left
                                      : (size_t)(file - self->jobs));
    if (file->fault)
        return true;
    if (*pass->fault)
        abele_error_raise(ABELE_ERROR_FILE, "cannot decode '%s': %s", file->input, pass->fault);
    const bool is_sound =
        !*pass->fault && (self->is_writing || begin_file(self, file)) && write_strips(self, pass, data);
    return (is_sound && !pass->ends_file) || end_file(self, file, is_sound);
}

/* ---- The run ---- */

static void *run_reader(void *context)
{
    batch *self = context;
    read_files(self->jobs, self->job_count, self->options, &self->queue);
    return NULL;
}

static bool run_engine(batch *self)
{
    abele_engine *engine = tiles_create_engine(self->options->tiles);
    abele_engine_connect_callback(engine, "blocks", 0,
                                  (abele_stream_callback){.fetch = pack_pass, .context = self});
    abele_engine_connect_buffer(engine, "header", &self->header, sizeof self->header);
    abele_engine_connect_buffer(engine, "more", &self->more, sizeof self->more);
    abele_engine_connect_callback(engine, "pixels", 0,
                                  (abele_stream_callback){.fetch = unpack_pass, .context = self});
    const bool has_run = abele_engine_run(engine, 0);
    progress_clear(&self->meter);
    abele_engine_destroy(engine);
    return has_run;
}

bool decode_batch(job *jobs, size_t count, const decode_options *options, size_t *passes)
{
    batch self = {.jobs = jobs,
                  .job_count = count,
                  .options = options,
                  .queue = QUEUE_EMPTY,
                  .meter = progress_start("files", count)};
    pthread_t reader;
    const int fault = pthread_create(&reader, NULL, run_reader, &self);
    if (fault) {
        abele_error_raise(ABELE_ERROR_RUNTIME, "cannot start a thread: %s", strerror(fault));
        return false;
    }
    const bool has_run = run_engine(&self);
    if (self.is_writing)
        picture_writer_close(&self.writer, false);
    queue_close(&self.queue);
    pthread_join(reader, NULL);
    queue_free(&self.queue);
    free(self.pixels.mcus.bytes);
    *passes = self.passes_unpacked;
    return has_run;
}
