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
        /** @type {?number} */
        this.element = null;
        this.columns = columns;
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
            draw: (context, plot) => {
                const raster = new Raster(x, y);
                colourTiles(
                    raster,
                    tilesOfPixels(blocks, columns, x, y),
                    [low, high],
                    high > low ? this.marked : null,
                );
                raster.drawOn(context);
                if (this.element === null) return;
                markCell(context, plot, x, this.element % columns);
                markCell(context, plot, y, Math.floor(this.element / columns));
            },
            describe(across, down) {
                const element = elementAt(across, down),
                    block = blockHolding(blocks, element);
                return element >= count
                    ? null
                    : tip(`Element ${elementName(shape, element)}`, [
                          ['On', block ? tileName(block.tile) : 'a tile that the profile leaves out'],
                          ['Which holds', block && describeElements(profile.variables[index], block.tile)],
                      ]);
            },
            pick(across, down) {
                const element = elementAt(across, down);
                if (element >= 0 && element < count) chooseElement(index, blocks, element);
            },
        });
    }

    /** @param {?number} tile @param {?number} element */
    mark(tile, element) {
        const {plot, columns} = this;
        this.marked = tile;
        this.element = element;
        plot.returnHome();
        if (element === null) return;
        plot.x.seek(element % columns);
        plot.y.seek(Math.floor(element / columns));
    }
}

/** @param {number} variable @param {Block[]} blocks @param {number} element */
function chooseElement(variable, blocks, element) {
    amend({variable, element, tile: blockHolding(blocks, element)?.tile ?? null});
}

/** @param {number} variable @param {Block[]} blocks */
function elementEntry(variable, blocks) {
    const {shape} = profile.variables[variable],
        last = elementName(shape, elementCount(shape) - 1);
    return new Entry('Element', shape.map(() => 0).join(', '), text => {
        if (!text) return amend({element: null});
        const element = parseElement(shape, text);
        return element === null
            ? `Type an element from ${elementName(shape, 0)} to ${last}.`
            : chooseElement(variable, blocks, element);
    });
}

/**
 * Where the chosen element is, and what the chosen tile holds.
 * @param {number} index @param {Block[]} blocks @param {?number} tile @param {?number} element
 */
function selectionText(index, blocks, tile, element) {
    const variable = profile.variables[index],
        block = element === null ? undefined : blockHolding(blocks, element);
    return [
        element !== null &&
            make(
                'p',
                '',
                `Element ${elementName(variable.shape, element)} is on `,
                block ? `tile ${block.tile}.` : 'a tile that the profile leaves out.',
            ),
        tile !== null &&
            make(
                'p',
                '',
                variable.tiles > 1 && swatch('error'),
                link(tileName(tile), 'memory', {tile, variable: index}),
                ` holds ${describeElements(variable, tile, 12) || 'none of it'}.`,
            ),
    ];
}

/** @param {number} index @returns {View} */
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
        };

    const arrangements = arrangementsOf(variable.shape),
        count = elementCount(variable.shape),
        holder = make('div', ''),
        held = make('div', '');
    /** @param {?number} tile */
    const chooseTile = tile => amend({variable: index, tile, element: null});
    const picker = new Dropdown('Arrange', arrange => amend({variable: index, arrange: arrange || null})),
        entries = {element: elementEntry(index, blocks), tile: tileEntry(chooseTile)};
    const bytes = new Float64Array(profile.target.tiles);
    for (const block of blocks) bytes[block.tile] += (block.count * variable.bytes) / count;
    const chart = new TileChart({
        label: 'Its bytes on each tile',
        unit: 'bytes',
        height: 70,
        pick: chooseTile,
        layers: [{label: 'Its bytes on each tile', colour: 'memory-live', values: bytes}],
    });
    /** @type {?{arrange: number, picture: MappingPicture}} */
    let shown = null;
    return {
        element: card(
            title,
            null,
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
            controlRow(entries.element, entries.tile, picker),
            holder,
            held,
            omitted
                ? note(`The profile leaves out ${plural(omitted, 'block')} of this mapping, which are blank.`)
                : chart.element,
        ),
        select(choice) {
            const arrange = indexInto(choice.arrange, arrangements) ?? 0,
                element = indexInto(choice.element, {length: count}),
                {tile = null} = choice;
            if (shown?.arrange !== arrange) {
                shown = {arrange, picture: new MappingPicture(index, blocks, arrangements[arrange])};
                fill(holder, shown.picture.plot.element);
            }
            shown.picture.mark(tile, element);
            chart.select(tile);
            picker.show(
                arrangements.map(({label}) => label),
                arrange,
            );
            entries.element.show(element === null ? null : coordinatesOf(variable.shape, element).join(', '));
            entries.tile.show(tile);
            fill(held, ...selectionText(index, blocks, tile, element));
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
    const largestVariable = table.matchingRows()[0];
    /** @type {?{index: number, card: View}} */
    let shown = null;
    return {
        element: viewElement(
            'Tensors',
            'modelled',
            introduction,
            make('div', 'columns', detail, table.inCard('Variables')),
        ),
        select(choice) {
            const index = choice.variable ?? largestVariable;
            if (shown?.index !== index) {
                shown = {index, card: variableCard(index)};
                fill(detail, shown.card.element);
            }
            table.select(row => row === index);
            shown.card.select?.(choice);
            if (!detail.contains(document.activeElement)) reveal(detail);
        },
    };
}
