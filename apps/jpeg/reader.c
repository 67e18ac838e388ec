#include "reader.h"

#include "exif.h"
#include "overrun.h"
#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <jerror.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ROWS = MAX_SAMP_FACTOR * BLOCK_SIDE }; /* of a plane, in a band */

/* Arithmetic decoding never finds its place again after a gap, so it ends far from where its data does. */
enum { MOST_STRAY_BYTES = 64 };

typedef struct reader {
    struct jpeg_decompress_struct decoder; /* first, so that libjpeg's callbacks find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    file_source source;
    overrun_watch overrun;
    jmp_buf escape;
    char fault[FAULT_SIZE];

    const decode_options *options;
    band_queue *queue;
    image *picture;
    size_t bands_begun;

    /* The rows of the band that is being filled, as libjpeg likes them. */
    JBLOCKROW block_rows[MOST_COMPONENTS][MOST_ROWS];
    JSAMPROW sample_rows[MOST_COMPONENTS][MOST_ROWS];
    size_t arrays_requested;
} reader;

/* ---- Faults ---- */

__attribute__((format(printf, 2, 3))) static _Noreturn void give_up(reader *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->fault, sizeof self->fault, format, arguments);
    va_end(arguments);
    longjmp(self->escape, 1);
}

static _Noreturn void give_up_on_cut_file(reader *self)
{
    give_up(self, "the file ends too soon");
}

static void handle_error(j_common_ptr decoder)
{
    reader *self = (reader *)decoder;
    if (self->source.has_run_out)
        give_up_on_cut_file(self);
    if (self->errors.msg_code == JERR_INPUT_EOF)
        give_up(self, "its data ends too soon");
    char message[JMSG_LENGTH_MAX];
    self->errors.format_message(decoder, message);
    give_up(self, "%s", self->errors.msg_code == JERR_FILE_READ ? strerror(self->source.error) : message);
}

/* After most warnings libjpeg makes up what is missing. These are of bytes between segments, and of fields in
 * headers that cameras fill in as they please. */
static void handle_message(j_common_ptr decoder, int level)
{
    const int code = decoder->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_NOT_SEQUENTIAL && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM)
        handle_error(decoder);
}

/* ---- The end of the data ---- */

/* A component's table is fixed by its first scan. */
static bool has_every_component(const struct jpeg_decompress_struct *decoder)
{
    for (int c = 0; c < decoder->num_components; c++)
        if (!decoder->comp_info[c].quant_table)
            return false;
    return true;
}

/* Whether a progression has given all the bits of coefficients [first, end). */
static bool has_coefficients(const struct jpeg_decompress_struct *decoder, size_t first, size_t end)
{
    for (int c = 0; decoder->progressive_mode && c < decoder->num_components; c++)
        for (size_t i = first; i < end; i++)
            if (decoder->coef_bits[c][i] != 0)
                return false;
    return true;
}

/* With tables made for a picture that is mostly flat, zero bits are how a flat block is really written. */
static bool zeros_are_flat_blocks(const struct jpeg_decompress_struct *decoder)
{
    if (decoder->arith_code || decoder->progressive_mode)
        return false;
    for (int c = 0; c < decoder->comps_in_scan; c++) {
        const jpeg_component_info *component = decoder->cur_comp_info[c];
        if (decoder->dc_huff_tbl_ptrs[component->dc_tbl_no]->huffval[0] != 0 ||
            decoder->ac_huff_tbl_ptrs[component->ac_tbl_no]->huffval[0] != 0)
            return false;
    }
    return true;
}

/* Returns whether the picture is whole. The rest of the file is then padding or a trailer, and is not read.
 * Arithmetic coding goes on past the end of its data by design, so it must at least end in a marker.
 */
static bool end_scan(reader *self)
{
    j_decompress_ptr decoder = &self->decoder;
    if (decoder->arith_code && self->source.has_run_out)
        give_up_on_cut_file(self);
    if (source_is_amid_zeros(decoder) && !zeros_are_flat_blocks(decoder))
        give_up(self, "its data ends too soon, and zeros follow");
    if (decoder->arith_code && source_count_leftovers(decoder, MOST_STRAY_BYTES) > MOST_STRAY_BYTES)
        give_up(self, "its blocks end before their data does, so some of that is missing or wrong");
    const bool is_whole = has_every_component(decoder) && has_coefficients(decoder, 0, BLOCK_AREA);
    if (is_whole)
        decoder->unread_marker = JPEG_EOI;
    return is_whole;
}

/* libjpeg calls this before each row of a scan that it reads in one go, and after the last. */
static void watch_for_end_of_scan(j_common_ptr decoder)
{
    reader *self = (reader *)decoder;
    overrun_watch_scan(&self->overrun, &self->decoder);
    if (self->decoder.input_iMCU_row == self->decoder.total_iMCU_rows)
        end_scan(self);
}

/* ---- Headers ---- */

static colour_space find_colours(reader *self)
{
    switch (self->decoder.jpeg_color_space) {
    case JCS_GRAYSCALE:
        return COLOUR_GREY;
    case JCS_YCbCr:
        return COLOUR_YCC;
    case JCS_RGB:
        return COLOUR_RGB;
    case JCS_CMYK:
        return COLOUR_CMYK;
    case JCS_YCCK:
        return COLOUR_YCCK;
    default:
        give_up(self, "it has %d components, and only 1, 3 or 4 make colours", self->decoder.num_components);
    }
}

static void describe_picture(reader *self)
{
    const struct jpeg_decompress_struct *decoder = &self->decoder;
    const int across = decoder->max_h_samp_factor, down = decoder->max_v_samp_factor;
    image *picture = self->picture;
    *picture = (image){.width = decoder->image_width,
                       .height = decoder->image_height,
                       .format = {.colours = (uint16_t)find_colours(self),
                                  .mcu_width = (uint16_t)(across * BLOCK_SIDE),
                                  .mcu_height = (uint16_t)(down * BLOCK_SIDE),
                                  .component_count = (uint16_t)decoder->num_components}};
    if (picture->width * picture->height > self->options->most_pixels)
        give_up(self, "it has %zu x %zu pixels, and the limit is %zu; --max-pixels raises that",
                picture->width, picture->height, self->options->most_pixels);
    if (decoder->data_precision != 8)
        give_up(self, "its samples have %d bits, and only 8 are supported", decoder->data_precision);

    for (int c = 0; c < decoder->num_components; c++) {
        const jpeg_component_info *component = &decoder->comp_info[c];
        if (across % component->h_samp_factor != 0 || down % component->v_samp_factor != 0)
            give_up(self, "its sampling of %dx%d beside %dx%d is not a whole ratio, which is not supported",
                    component->h_samp_factor, component->v_samp_factor, across, down);
        picture->format.components[c].across = (uint16_t)component->h_samp_factor;
        picture->format.components[c].down = (uint16_t)component->v_samp_factor;
    }
    image_count_mcus(picture);
}

static unsigned find_orientation(const struct jpeg_decompress_struct *decoder)
{
    enum { NAME_BYTES = sizeof "Exif" + 1 }; /* with one of padding */
    for (jpeg_saved_marker_ptr saved = decoder->marker_list; saved; saved = saved->next)
        if (saved->data_length > NAME_BYTES && memcmp(saved->data, "Exif", sizeof "Exif") == 0)
            return exif_orientation(saved->data + NAME_BYTES, saved->data_length - NAME_BYTES);
    return 0;
}

static void note_quantisation(reader *self)
{
    for (int c = 0; c < self->decoder.num_components; c++) {
        const JQUANT_TBL *table = self->decoder.comp_info[c].quant_table;
        for (size_t i = 0; i < BLOCK_AREA; i++)
            self->picture->format.components[c].steps[i] = table->quantval[i];
    }
}

/* ---- Bands ---- */

/* Queues the band before, if there is one, and points the rows at a new one. */
static void begin_band(reader *self)
{
    if (self->bands_begun++ == 0)
        note_quantisation(self);
    else
        queue_push(self->queue);

    const layout shape = input_layout(&self->picture->format);
    band *next = queue_back(self->queue);
    if (!next || !band_clear(next, self->picture->mcus_across, shape.mcu_bytes))
        give_up(self, "%s", strerror(next ? ENOMEM : ECANCELED));
    unsigned char *row = next->mcus.bytes;
    for (size_t c = 0; c < shape.plane_count; c++)
        for (size_t y = 0; y < shape.planes[c].rows; y++, row += next->mcus.length * shape.planes[c].bytes) {
            self->sample_rows[c][y] = row;
            self->block_rows[c][y] = (JBLOCKROW)row;
        }
}

/* libjpeg keeps coefficients in "virtual arrays", and asks its memory manager for a few rows at a time. One
 * scan visits each row once, in order, so these two stand in for the manager and hand out bands. */
static jvirt_barray_ptr request_array(j_common_ptr decoder, int pool, boolean is_zeroed, JDIMENSION width,
                                      JDIMENSION height, JDIMENSION most_rows)
{
    (void)pool, (void)is_zeroed, (void)width, (void)height, (void)most_rows;
    reader *self = (reader *)decoder;
    return (jvirt_barray_ptr)self->block_rows[self->arrays_requested++];
}

static JBLOCKARRAY access_array(j_common_ptr decoder, jvirt_barray_ptr array, JDIMENSION first_row,
                                JDIMENSION rows, boolean is_written)
{
    (void)is_written;
    reader *self = (reader *)decoder;
    if (first_row / rows == self->bands_begun)
        begin_band(self);
    return (JBLOCKARRAY)array;
}

static void stream_coefficients(reader *self)
{
    self->decoder.mem->request_virt_barray = request_array;
    self->decoder.mem->access_virt_barray = access_array;
    self->progress.progress_monitor = watch_for_end_of_scan;
    self->decoder.progress = &self->progress;
    jpeg_read_coefficients(&self->decoder);
}

static void copy_coefficients(reader *self)
{
    j_decompress_ptr decoder = &self->decoder;
    jvirt_barray_ptr *arrays = jpeg_read_coefficients(decoder);
    for (JDIMENSION row = 0; row < self->picture->mcus_down; row++) {
        begin_band(self);
        for (int c = 0; c < decoder->num_components; c++) {
            const JDIMENSION down = self->picture->format.components[c].down;
            JBLOCKARRAY rows =
                decoder->mem->access_virt_barray((j_common_ptr)decoder, arrays[c], row * down, down, FALSE);
            for (size_t y = 0; y < down; y++)
                memcpy(self->block_rows[c][y], rows[y],
                       decoder->comp_info[c].width_in_blocks * sizeof(JBLOCK));
        }
    }
}

static void stream_samples(reader *self)
{
    JSAMPARRAY planes[MOST_COMPONENTS];
    for (size_t c = 0; c < MOST_COMPONENTS; c++)
        planes[c] = self->sample_rows[c];
    self->picture->format.has_samples = true;
    for (size_t row = 0; row < self->picture->mcus_down; row++) {
        begin_band(self);
        jpeg_read_raw_data(&self->decoder, planes, self->picture->format.mcu_height);
    }
}

/* ---- Files ---- */

/* If a progression stops short of the lowest frequencies' last bits, libjpeg estimates them from the blocks
 * around, as part of its inverse DCT. */
static bool needs_estimates(const struct jpeg_decompress_struct *decoder)
{
    enum { ESTIMATED_COEFFICIENTS = 9 };
    return !has_coefficients(decoder, 1, 1 + ESTIMATED_COEFFICIENTS);
}

/* A scan of a few bytes can cost a sweep of the whole picture, so they are counted before any is decoded. */
static void read_all_scans(reader *self)
{
    j_decompress_ptr decoder = &self->decoder;
    const size_t most = self->options->most_scans;
    bool has_too_many = source_count_scans(decoder, most) > most;
    decoder->buffered_image = TRUE;
    jpeg_start_decompress(decoder);
    bool is_whole = false;
    for (int status = JPEG_REACHED_SOS; !has_too_many && status != JPEG_REACHED_EOI;) {
        overrun_watch_scan(&self->overrun, decoder);
        status = jpeg_consume_input(decoder);
        if (status == JPEG_SCAN_COMPLETED)
            is_whole = end_scan(self);
        has_too_many = (size_t)decoder->input_scan_number > most;
    }
    if (has_too_many)
        give_up(self, "it has more than %zu scans; --max-scans raises that limit", most);
    /* A progression may stop early, if the file says that it has. */
    if (!is_whole && self->source.has_run_out)
        give_up_on_cut_file(self);
    if (!has_every_component(decoder))
        give_up(self, "one of its components has no scan");
}

static void decode(reader *self, job *file)
{
    j_decompress_ptr decoder = &self->decoder;
    if (self->options->is_png)
        jpeg_save_markers(decoder, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(decoder, TRUE);
    file->orientation = find_orientation(decoder);
    describe_picture(self);
    file->is_progressive = decoder->progressive_mode;
    decoder->raw_data_out = TRUE;
    decoder->dct_method = JDCT_ISLOW;

    if (jpeg_has_multiple_scans(decoder)) {
        read_all_scans(self);
        if (self->options->has_host_idct || needs_estimates(decoder)) {
            jpeg_start_output(decoder, decoder->input_scan_number);
            stream_samples(self);
        } else {
            copy_coefficients(self);
        }
    } else if (self->options->has_host_idct) {
        jpeg_start_decompress(decoder);
        overrun_watch_scan(&self->overrun, decoder);
        stream_samples(self);
        end_scan(self);
    } else {
        stream_coefficients(self);
    }
    queue_push(self->queue);
}

static bool try_to_decode(reader *self, job *file, int descriptor)
{
    if (setjmp(self->escape))
        return false;
    jpeg_create_decompress(&self->decoder);
    source_attach(&self->source, &self->decoder, descriptor);
    source_skip_padding(&self->decoder);
    decode(self, file);
    return true;
}

static bool read_file(reader *self, job *file)
{
    const int descriptor = open(file->input, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        snprintf(self->fault, sizeof self->fault, "%s", strerror(errno));
        return false;
    }
    self->picture = &file->picture;
    self->bands_begun = self->arrays_requested = 0;
    const bool is_read = try_to_decode(self, file, descriptor);
    jpeg_destroy_decompress(&self->decoder);
    close(descriptor);
    return is_read;
}

void read_files(job *jobs, size_t count, const decode_options *options, band_queue *queue)
{
    reader self = {.options = options, .queue = queue};
    self.decoder.err = jpeg_std_error(&self.errors);
    self.errors.error_exit = handle_error;
    self.errors.emit_message = handle_message;

    for (size_t i = 0; i < count; i++) {
        const bool is_read = read_file(&self, &jobs[i]);
        band *end = queue_back(queue);
        if (!end)
            break;
        end->mcus.length = 0;
        snprintf(end->fault, sizeof end->fault, "%s", is_read ? "" : self.fault);
        queue_push(queue);
    }
    free(self.source.buffer);
}
