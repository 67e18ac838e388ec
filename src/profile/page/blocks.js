/* The strided blocks of a variable's tile mapping. Nothing here takes time for each element of a variable. */
'use strict';

/**
 * The elements `first + i * stride + ...` on one tile. Strides are positive and fall from axis to axis, and
 * `reach` is how far the axes after that one go.
 * @typedef {{tile: number, first: number, last: number, count: number,
 *     axes: {extent: number, stride: number, reach: number}[]}} Block
 */

/** @param {number[]} listed as the profile has it @returns {Block} */
function readBlock([tile, first, ...pairs]) {
    const axes = [];
    for (let index = 0; index < pairs.length; index += 2) {
        const extent = pairs[index],
            stride = pairs[index + 1];
        first += Math.min(0, (extent - 1) * stride);
        if (extent > 1 && stride) axes.push({extent, stride: Math.abs(stride), reach: 0});
    }
    let reach = 0,
        count = 1;
    for (const axis of axes.sort((a, b) => a.stride - b.stride)) {
        axis.reach = reach;
        reach += (axis.extent - 1) * axis.stride;
        count *= axis.extent;
    }
    return {tile, first, last: first + reach, count, axes: axes.reverse()};
}

/** @param {Variable} variable @param {number} [tile] for those of one tile alone */
function blocksOf(variable, tile) {
    return profile.mappings[variable.mapping].blocks
        .filter(block => tile === undefined || block[0] === tile)
        .map(readBlock);
}

/**
 * Visits the block's contiguous runs, cut to the elements from `low` to `high`. Both ends are included.
 * @param {Block} block @param {number} low @param {number} high
 * @param {(first: number, last: number) => void} visit
 */
function eachRunOfBlock(block, low, high, visit, depth = 0, base = block.first) {
    const axis = block.axes[depth];
    if (!axis || (axis.stride === 1 && !axis.reach)) {
        const first = Math.max(base, low),
            last = Math.min(base + (axis ? axis.extent - 1 : 0), high);
        if (first <= last) visit(first, last);
        return;
    }
    const last = Math.min(axis.extent - 1, Math.floor((high - base) / axis.stride));
    for (let index = Math.max(0, Math.ceil((low - base - axis.reach) / axis.stride)); index <= last; index++)
        eachRunOfBlock(block, low, high, visit, depth + 1, base + index * axis.stride);
}

/** @param {Block[]} blocks @param {number} element @returns {Block|undefined} */
function blockHolding(blocks, element) {
    return blocks.find(block => {
        let holds = false;
        eachRunOfBlock(block, element, element, () => (holds = true));
        return holds;
    });
}

/** @param {number[]} shape @param {number} element counted in row-major order */
function coordinatesOf(shape, element) {
    const coordinates = [...shape];
    for (let dim = shape.length - 1; dim >= 0; element = Math.floor(element / shape[dim--]))
        coordinates[dim] = element % shape[dim];
    return coordinates;
}

/** @param {number[]} shape @param {number} element */
const elementName = (shape, element) => `[${coordinatesOf(shape, element).join(', ')}]`;

/**
 * The element that "3, 7", "[3, 7]" or "[3][7]" names, or that one number counts in row-major order.
 * @param {number[]} shape @param {string} text @returns {?number}
 */
function parseElement(shape, text) {
    const words = text.split(/[\s,[\]()]+/).filter(Boolean),
        extents = words.length === 1 ? [elementCount(shape)] : shape;
    const isValid =
        words.length === extents.length &&
        words.every((word, dim) => /^\d+$/.test(word) && Number(word) < extents[dim]);
    return isValid ? words.reduce((element, word, dim) => element * extents[dim] + Number(word), 0) : null;
}

/** @param {number[]} shape */
const elementCount = shape => shape.reduce((product, extent) => product * extent, 1);

/** @typedef {{low: number[], high: number[]}} Slice The first and the last index in each dimension. */

/**
 * The slice that the block is, if it is one.
 * @param {number[]} shape @param {Block} block @returns {?Slice}
 */
function sliceOf(shape, {first, last, count, axes}) {
    const low = coordinatesOf(shape, first),
        high = coordinatesOf(shape, last);
    /** @param {number} element */
    const isInside = element =>
        coordinatesOf(shape, element).every((at, dim) => at >= low[dim] && at <= high[dim]);
    const isSlice =
        count === elementCount(high.map((at, dim) => Math.max(0, at - low[dim] + 1))) &&
        axes.every(({extent, stride}) => isInside(first + stride) && isInside(first + (extent - 1) * stride));
    return isSlice ? {low, high} : null;
}

/**
 * Whether the second slice carries the first on along one dimension.
 * @param {Slice} first @param {Slice} second
 */
function continues(first, second) {
    const differing = indices(first.low.length).filter(
        dim => first.low[dim] !== second.low[dim] || first.high[dim] !== second.high[dim],
    );
    return differing.length === 1 && second.low[differing[0]] === first.high[differing[0]] + 1;
}

/**
 * Which elements of the variable a tile holds, such as "[0:8, 3], [9, 0:4]".
 * @param {Variable} variable @param {number} tile @param {number} limit on the parts that are spelt out
 */
function describeElements(variable, tile, limit = 3) {
    const {shape, mapping} = variable;
    /** @type {{block: Block, slice: ?Slice}[]} */
    const parts = [];
    for (const block of blocksOf(variable, tile).sort((a, b) => a.first - b.first)) {
        const slice = sliceOf(shape, block),
            before = parts[parts.length - 1]?.slice;
        if (slice && before && continues(before, slice)) before.high = slice.high;
        else parts.push({block, slice});
    }
    const named = parts
        .slice(0, limit)
        .map(({block, slice}) =>
            slice
                ? `[${slice.low.map((at, dim) => (at === slice.high[dim] ? at : `${at}:${slice.high[dim] + 1}`)).join(', ')}]`
                : `${formatCount(block.count)} from ${elementName(shape, block.first)} to ${elementName(shape, block.last)}`,
        );
    const rest = parts.length > limit ? ` and ${plural(parts.length - limit, 'more part')}` : '';
    return (
        named.join(', ') + rest + (profile.mappings[mapping].omitted ? ' (the profile lists only some)' : '')
    );
}
