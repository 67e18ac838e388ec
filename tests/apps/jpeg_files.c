#include "jpeg_files.h"

#include <math.h>

static JSAMPLE sample_of(scene content, unsigned x, unsigned y, unsigned channel, generator *random)
{
    switch (content) {
    case SCENE_WAVES:
        return (JSAMPLE)(128 + 127 * sin(0.05 * x * (channel + 1) + channel) * cos(0.07 * y + 0.001 * x * y));
    case SCENE_NOISE:
        return (JSAMPLE)random_bits(random);
    case SCENE_SPECKLES:
        return random_below(random, 2) ? 255 : 0;
    case SCENE_CHEQUERS:
        return ((x + y) >> channel) % 2 ? 255 : 0;
    default:
        return 255;
    }
}

static void order_scans(j_compress_ptr encoder, scan_order order)
{
    static jpeg_scan_info scans[4 * DCTSIZE2];
    if (order == PROGRESSIVE)
        jpeg_simple_progression(encoder);
    if (order == ONE_SCAN || order == PROGRESSIVE)
        return;
    encoder->scan_info = scans;
    encoder->num_scans = 0;
    for (int c = 0; c < encoder->num_components; c++)
        for (int k = 0; k < (order == SCAN_PER_COEFFICIENT ? DCTSIZE2 : 1); k++)
            scans[encoder->num_scans++] = (jpeg_scan_info){.comps_in_scan = 1,
                                                           .component_index = {c},
                                                           .Ss = k,
                                                           .Se = order == SCAN_PER_COMPONENT ? 63 : k};
}

static void describe(j_compress_ptr encoder, jpeg_recipe recipe)
{
    const bool has_inks = recipe.colours == JCS_CMYK || recipe.colours == JCS_YCCK;
    encoder->image_width = recipe.width;
    encoder->image_height = recipe.height;
    encoder->in_color_space = has_inks ? JCS_CMYK : recipe.colours == JCS_YCbCr ? JCS_RGB : recipe.colours;
    encoder->input_components = has_inks                          ? 4
                                : recipe.colours == JCS_GRAYSCALE ? 1
                                : recipe.colours == JCS_UNKNOWN   ? 2
                                                                  : 3;
    jpeg_set_defaults(encoder);
    jpeg_set_colorspace(encoder, recipe.colours);
    jpeg_set_quality(encoder, recipe.quality, FALSE);
    for (int c = 0; c < encoder->num_components; c++) {
        const char *factors = (size_t)c < strlen(recipe.sampling) / 2 ? recipe.sampling + 2 * c : "11";
        encoder->comp_info[c].h_samp_factor = factors[0] - '0';
        encoder->comp_info[c].v_samp_factor = factors[1] - '0';
    }
    encoder->restart_interval = recipe.restart_interval;
    encoder->arith_code = recipe.is_arithmetic;
    order_scans(encoder, recipe.scans);
}

void make_jpeg(const char *path, jpeg_recipe recipe)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct encoder = {.err = jpeg_std_error(&errors)};
    errors.trace_level = -1; /* Coarse tables draw a caution. */
    jpeg_create_compress(&encoder);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    jpeg_stdio_dest(&encoder, file);
    describe(&encoder, recipe);
    jpeg_start_compress(&encoder, TRUE);

    static JSAMPLE row[4 * JPEG_MAX_DIMENSION];
    const unsigned channels = (unsigned)encoder.input_components;
    generator random = {recipe.width};
    for (unsigned y = 0; y < recipe.height; y++) {
        for (unsigned i = 0; i < recipe.width * channels; i++)
            row[i] = sample_of(recipe.content, i / channels, y, i % channels, &random);
        jpeg_write_scanlines(&encoder, &(JSAMPROW){row}, 1);
    }
    jpeg_finish_compress(&encoder);
    jpeg_destroy_compress(&encoder);
    fclose(file);
}
