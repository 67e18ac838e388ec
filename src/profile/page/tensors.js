/* Variables, and the tile mapping of one as a picture. */
'use strict';

/** @typedef {{label: string, columns: number, rowTitle: string, columnTitle: string}} Arrangement */

/**
 * The ways to lay a shape out in rows, with the most natural first.
 * @param {number[]} shape
 */
function arrangementsOf(shape) {
    const count = elementCount(shape);
    /** @param {number} first @param {number} last */
    const title = (first, last) =>
        `${first === last ? 'Dimension' : 'Dimensions'} ${formatRange(first, last)}`;
    /** @param {Arrangement} arrangement */
    const oblongness = ({columns}) => Math.abs(Math.log((columns * columns) / count));
    const splits = indices(shape.length)
        .slice(1)
        .map(split => ({
            label: `[${shape.slice(0, split).join(', ')}] by [${shape.slice(split).join(', ')}]`,
            columns: elementCount(shape.slice(split)),
            rowTitle: title(0, split - 1),
            columnTitle: title(split, shape.length - 1),
        }))
        .sort((a, b) => oblongness(a) - oblongness(b));
    const columns = count <= 64 ? count : 2 ** Math.ceil(Math.log2(count) / 2 + 0.5);
    return [
        ...splits,
        {
            label: `in rows of ${formatCount(columns)}`,
            columns,
            rowTitle: 'Row',
            columnTitle: `Element, in rows of ${formatCount(columns)}`,
        },
    ];
}

/**
 * The tile of the element at the centre of each pixel, or -1.
 * @param {Block[]} blocks @param {number} columns @param {Axis} x @param {Axis} y
 */
function tilesOfPixels(blocks, columns, x, y) {
    const width = x.pixels,
        tiles = new Int32Array(width * y.pixels).fill(-1),
        {from, scale} = x;
    const rowAt = indices(y.pixels).map(line => Math.floor(y.from + (line + 0.5) / y.scale));
    for (const block of blocks) {
        const firstLine = Math.max(0, Math.floor((Math.floor(block.first / columns) - y.from) * y.scale) - 1);
        for (let line = firstLine; line < y.pixels && rowAt[line] * columns <= block.last; line++) {
            const start = rowAt[line] * columns,
                base = line * width;
            if (rowAt[line] !== rowAt[line - 1])
                eachRunOfBlock(
                    block,
                    start + Math.floor(from),
                    start + Math.min(columns, Math.ceil(x.to)) - 1,
                    (first, last) => {
                        const end = Math.min(width, Math.ceil((last + 1 - start - from) * scale - 0.5));
                        for (
                            let pixel = Math.max(0, Math.ceil((first - start - from) * scale - 0.5));
                            pixel < end;
                            pixel++
                        )
                            tiles[base + pixel] = block.tile;
                    },
                );
        }
    }
    for (let line = 1; line < y.pixels; line++)
        if (rowAt[line] === rowAt[line - 1]) tiles.copyWithin(line * width, (line - 1) * width, line * width);
    return tiles;
}

/**
 * Colours each pixel for its tile, and draws the borders between tiles unless they would hide the rest.
 * @param {Raster} raster @param {Int32Array} tiles @param {[number, number]} range of the colours
 * @param {?number} marked
 */
function colourTiles({pixels, width}, tiles, [low, high], marked) {
    const ramp = colourRamp('tile'),
        surface = packedColour('surface'),
        mark = packedColour('error');
    const colours = Int32Array.from(indices(high - low + 1), at =>
        low + at === marked ? mark : ramp(high > low ? at / (high - low) : 0.25),
    );
    /** @param {number} distance to the pixel before: 1 across, or the width down @returns {(at: number) => boolean} */
    function borderTest(distance) {
        /** @param {number} at */
        const differs = at =>
            tiles[at] !== tiles[at - distance] && (distance === 1 ? at % width > 0 : at >= width);
        let borders = 0;
        for (let at = 0; at < tiles.length; at++) if (differs(at)) borders++;
        return borders < 0.3 * tiles.length ? differs : () => false;
    }
    const isLeftBorder = borderTest(1),
        isTopBorder = borderTest(width);
    for (let at = 0; at < tiles.length; at++) {
        const colour = tiles[at] < 0 ? 0 : colours[tiles[at] - low];
        pixels[at] =
            colour && (isLeftBorder(at) || isTopBorder(at)) ? mixColours(colour, surface, 0.6) : colour;
    }
}

class MappingPicture {
    /** @param {number} index of the variable @param {Block[]} blocks @param {Arrangement} arrangement */
    constructor(index, blocks, {columns, rowTitle, columnTitle}) {
        const {shape} = profile.variables[index],
            count = elementCount(shape),
            rows = Math.ceil(count / columns);
        const x = cellAxis(columns, columnTitle),
            y = cellAxis(rows, rowTitle);
        const high = largest(blocks.map(({tile}) => tile)),
            low = high - largest(blocks.map(({tile}) => high - tile));
        /** @type {?number} */
        this.marked = null;
        /** @param {number} across @param {number} down */
        const elementAt = (across, down) =>
            Math.floor(y.valueAt(down)) * columns + Math.floor(x.valueAt(across));
        this.plot = new Plot({
            label: 'The tile of each element',
            x,
            y,
            height: clamp(36 * rows, 48, 400),
            isPicture: true,
            legend:
                high > low
                    ? rampLegend('tile', `Tile ${low}`, `${high}`)
                    : legend([{label: `Tile ${low}`, colour: 'tile-1'}]),
            draw: context => {
                const raster = new Raster(x, y);
                colourTiles(
                    raster,
                    tilesOfPixels(blocks, columns, x, y),
                    [low, high],
                    high > low ? this.marked : null,
                );
                raster.drawOn(context);
            },
            describe(across, down) {
                const element = elementAt(across, down),
                    block = blockHolding(blocks, element);
                return element >= count
                    ? null
                    : tip(`Element [${coordinatesOf(shape, element).join(', ')}]`, [
                          ['On', block ? tileName(block.tile) : 'a tile that the profile leaves out'],
                          ['Which holds', block && describeElements(profile.variables[index], block.tile)],
                      ]);
            },
            pick: (across, down) =>
                navigate('tensors', {
                    variable: index,
                    tile: blockHolding(blocks, elementAt(across, down))?.tile,
                }),
        });
    }
}

/** @param {number} index @returns {{element: HTMLElement, mark: (tile: ?number) => void}} */
function variableCard(index) {
    const variable = profile.variables[index],
        blocks = blocksOf(variable),
        {omitted} = profile.mappings[variable.mapping];
    const title = make('span', '', userName(variable.name), make('small', '', variableType(variable)));
    if (!blocks.length)
        return {
            element: card(
                title,
                null,
                emptyState(
                    'Nothing to draw',
                    'It has no elements, or the profile had no room for its mapping.',
                ),
            ),
            mark() {},
        };

    const arrangements = arrangementsOf(variable.shape),
        holder = make('div', ''),
        held = make('div', '');
    let picture = new MappingPicture(index, blocks, arrangements[0]);
    const picker =
        arrangements.length > 1 &&
        dropdown(
            'Arrange',
            arrangements.map(({label}) => label),
            0,
            chosen => {
                picture = Object.assign(new MappingPicture(index, blocks, arrangements[chosen]), {
                    marked: picture.marked,
                });
                fill(holder, picture.plot.element);
            },
        );
    const bytes = new Float64Array(profile.target.tiles);
    for (const block of blocks)
        bytes[block.tile] += (block.count * variable.bytes) / elementCount(variable.shape);
    const chart = new TileChart({
        label: 'Its bytes on each tile',
        unit: 'bytes',
        height: 70,
        pick: tile => navigate('tensors', {variable: index, tile}),
        layers: [{label: 'Its bytes on each tile', colour: 'memory-live', values: bytes}],
    });
    return {
        element: card(
            title,
            picker,
            make(
                'div',
                'figures',
                figure('Size', formatBytes(variable.bytes), variable.kind),
                figure('Tiles', formatCount(variable.tiles), `of ${formatCount(profile.target.tiles)}`),
                figure(
                    'Most on one tile',
                    formatBytes(variable.mostBytes),
                    `the mean is ${formatBytes(fractionOf(variable.bytes, variable.tiles))}`,
                ),
            ),
            fill(holder, picture.plot.element),
            held,
            omitted
                ? note(`The profile leaves out ${plural(omitted, 'block')} of this mapping, which are blank.`)
                : chart.element,
        ),
        mark(tile) {
            picture.marked = tile;
            picture.plot.invalidate();
            chart.select(tile);
            fill(
                held,
                tile !== null &&
                    make(
                        'p',
                        '',
                        variable.tiles > 1 && swatch('error'),
                        link(tileName(tile), 'memory', {tile, variable: index}),
                        ` holds ${describeElements(variable, tile, 12) || 'none of it'}.`,
                    ),
            );
        },
    };
}

/** @returns {View} */
function tensorsView() {
    const {variables} = profile,
        introduction = 'Which tile holds each element of a variable.';
    if (!variables.length)
        return {
            element: viewElement(
                'Tensors',
                'modelled',
                introduction,
                emptyState('No variables', 'The graph holds no data.'),
            ),
        };
    /** @type {Column<number>[]} */
    const columns = [
        nameColumn(
            'Variable',
            index => variables[index].name,
            variable => link(userName(variables[variable].name), 'tensors', {variable}),
        ),
        numberColumn('Tiles', index => variables[index].tiles),
        numberColumn('Size', index => variables[index].bytes, formatBytes),
    ];
    const table = new Table(indices(variables.length), columns, {sortBy: 2, pageSize: 18}),
        detail = make('div', '');
    let shown = table.matchingRows()[0],
        current = variableCard(shown);
    return {
        element: viewElement(
            'Tensors',
            'modelled',
            introduction,
            make('div', 'columns', fill(detail, current.element), table.inCard('Variables')),
        ),
        select(choice) {
            const chosen = indexInto(choice.variable, variables) ?? shown;
            if (chosen !== shown) {
                current = variableCard((shown = chosen));
                reveal(fill(detail, current.element));
            }
            table.select(index => index === shown);
            current.mark(choice.tile ?? null);
        },
    };
}
