/* JPEG files of every kind, made with libjpeg. */
#ifndef TESTS_JPEG_FILES_H
#define TESTS_JPEG_FILES_H

#include "support/support.h"

#include <jpeglib.h>

typedef enum scene {
    SCENE_WAVES,
    SCENE_NOISE,
    SCENE_SPECKLES,
    SCENE_CHEQUERS,
    SCENE_WHITE,
    SCENE_COUNT
} scene;

typedef enum scan_order {
    ONE_SCAN,
    PROGRESSIVE,
    SCAN_PER_COMPONENT,
    DC_ONLY,             /* a progression that stops early */
    SCAN_PER_COEFFICIENT /* 64 for each component */
} scan_order;

typedef struct jpeg_recipe {
    unsigned width, height;
    J_COLOR_SPACE colours; /* JCS_UNKNOWN has two components */
    char sampling[12];     /* two digits for each component, as in "221111"; the rest are 1 x 1 */
    int quality;
    scene content;
    scan_order scans;
    unsigned restart_interval;
    bool is_arithmetic;
} jpeg_recipe;

void make_jpeg(const char *path, jpeg_recipe recipe);

#endif
