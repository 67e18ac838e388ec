/* The products that programs ask for in order to plan a blocked factor or solve ahead. */
#include "ops/poplin/params.h"
#include "ops/solve/shapes.h"

/* The sides of blocks where the options give none. */
#define CHOLESKY_BLOCK 8
#define SOLVE_BLOCK 64

typedef AB_ARRAY(abele_poplin_block_product) product_list;

/* Each column of blocks is divided by its diagonal block, and then taken from the square that remains. */
static void list_cholesky(product_list *list, size_t groups, size_t side, size_t block)
{
    for (size_t rest = side; rest > block;) {
        rest -= block;
        AB_PUSH(list, (abele_poplin_block_product){groups, rest, block, block});
        if (rest != block)
            AB_PUSH(list, (abele_poplin_block_product){groups, rest, block, rest});
    }
}

/* Each block of unknowns is taken from all the equations that remain. */
static void list_solve(product_list *list, size_t groups, size_t side, size_t block, size_t systems,
                       bool is_left)
{
    for (size_t rest = side; rest > block;) {
        rest -= block;
        AB_PUSH(list, (abele_poplin_block_product){groups, is_left ? rest : systems, block,
                                                   is_left ? systems : rest});
    }
}

ptrdiff_t abele_poplin_solver_products(const abele_poplin_product *operands, bool is_left,
                                       const abele_poplin_options *options,
                                       abele_poplin_block_product **products)
{
    options = ab_poplin_options_or_defaults(options);
    if (!options || !ab_given(operands) || !ab_given(products))
        return -1;
    const size_t rank = operands->a_rank, *a = operands->a_shape, *b = operands->b_shape;
    const bool solves = operands->b_rank > 0;
    if (!(solves ? ab_check_system(rank, a, operands->b_rank, b, is_left)
                 : ab_check_square("cholesky", rank, a)))
        return -1;
    size_t groups = 1;
    for (size_t dim = 0; dim < rank - 2; dim++)
        groups *= a[dim];
    const size_t block = options->block_size > 0 ? options->block_size
                         : solves                ? SOLVE_BLOCK
                                                 : CHOLESKY_BLOCK;
    product_list list = {0};
    if (solves)
        list_solve(&list, groups, a[rank - 1], block, b[is_left ? rank - 1 : rank - 2], is_left);
    else
        list_cholesky(&list, groups, a[rank - 1], block);
    *products = list.items;
    return (ptrdiff_t)list.count;
}
