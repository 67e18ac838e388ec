/* Loop nests that carry several affine values at once, and the two cuts from which all view algebra is made.
 *
 * Taking a nest through a reshape, a concatenation or an intersection needs a quotient, a remainder or a
 * comparison of one of its values, and those are not affine. But they are on pieces of the nest, and there
 * are few such pieces whenever the strides have anything to do with each other. For example, elements [3, 25)
 * seen in rows of 10 are three pieces: the end of row 0, all of row 1, and the start of row 2. Unrelated
 * strides still give the right answer, in more pieces. */
#ifndef AB_TENSOR_NEST_H
#define AB_TENSOR_NEST_H

#include "tensor/block.h"
#include "tensor/piece_sample.h"

typedef enum ab_nest_channel {
    AB_TAG,      /* carried along untouched; it becomes a block's place */
    AB_POSITION, /* what is being translated; it becomes a block's element */
    AB_WORKING,  /* for the operation in progress */
    AB_CHANNELS
} ab_nest_channel;

typedef struct ab_loop {
    int64_t extent; /* at least 2 */
    int64_t step[AB_CHANNELS];
} ab_loop;

typedef struct ab_nest {
    uint32_t rank;
    int64_t base[AB_CHANNELS];
    ab_loop loops[AB_MAX_AXES];
} ab_nest;

/* Receives a piece, which it may change. Returns false to stop, and the calls below then return false too. */
typedef bool ab_nest_visitor(void *context, ab_nest *piece);

/* `count` consecutive positions, which must be at least one, with consecutive tags. */
ab_nest ab_nest_of_range(int64_t position, int64_t tag, int64_t count);

/* The block's elements as positions and its places as tags; and the other way round. */
ab_nest ab_nest_of_elements(const ab_block *block);
ab_nest ab_nest_of_places(const ab_block *block);

/* The block of positions and tags, with loops merged where possible and ordered by falling steps of `order`,
 * none of them negative. Changes the nest. The block's axes are written to `axes`. */
ab_block ab_nest_to_block(ab_nest *nest, ab_nest_channel order, uint32_t variable, ab_axis axes[AB_MAX_AXES]);

/* Keeps iterations [begin, begin + count) of one loop. A loop of one iteration is removed. */
void ab_nest_narrow(ab_nest *nest, uint32_t loop, int64_t begin, int64_t count);

int64_t ab_nest_count(const ab_nest *nest);

void ab_nest_range(const ab_nest *nest, ab_nest_channel channel, int64_t *lowest, int64_t *highest);

/* Sets channel `to` to channel `from` plus `shift`. */
void ab_nest_assign(ab_nest *nest, ab_nest_channel to, ab_nest_channel from, int64_t shift);

/* Whether two channels hold the same values. */
bool ab_nest_channels_equal(const ab_nest *nest, ab_nest_channel a, ab_nest_channel b);

/* Cuts the nest into pieces on which the quotient and remainder of a channel, which is nowhere negative, are
 * affine. */
bool ab_nest_split(const ab_nest *nest, ab_nest_channel channel, int64_t divisor, ab_nest_visitor *visit,
                   void *context);

/* The same, leaving out pieces in which `sample`, unless it is NULL, has no probe. */
bool ab_nest_split_sample(const ab_nest *nest, ab_nest_channel channel, int64_t divisor,
                          ab_piece_sample *sample, ab_nest_visitor *visit, void *context);

/* Sets channel `to` of such a piece to the remainder of channel `from`. */
void ab_nest_remainder(ab_nest *piece, ab_nest_channel to, ab_nest_channel from, int64_t divisor);

/* Cuts the nest into pieces with a channel inside [begin, end) and pieces with it outside.
 * `outside` may be NULL. */
bool ab_nest_clip(const ab_nest *nest, ab_nest_channel channel, int64_t begin, int64_t end,
                  ab_nest_visitor *inside, ab_nest_visitor *outside, void *context);

/* Takes each position as a row-major index into `shape`, and replaces it by offset + sum(index * strides). */
bool ab_nest_translate(const ab_nest *nest, size_t rank, const size_t *shape, const int64_t *strides,
                       int64_t offset, ab_nest_visitor *visit, void *context);

/* The same, leaving out pieces in which `sample`, unless it is NULL, has no probe. */
bool ab_nest_translate_sample(const ab_nest *nest, size_t rank, const size_t *shape, const int64_t *strides,
                              int64_t offset, ab_piece_sample *sample, ab_nest_visitor *visit, void *context);

#endif
