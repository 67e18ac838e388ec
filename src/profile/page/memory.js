/* Memory: all tiles at a glance, and one tile down to its allocations. */
'use strict';

/** @typedef {{owner: Owner, address: number, bytes: number, lane: number}} Allocation */

/** @param {number} category */
const categoryColour = category => `category-${category % 8}`;

/** @param {number} height */
function memoryChart(height) {
    const {memory, target} = profile;
    const [all, occupied, live] = [memory.bytes, memory.occupiedBytes, memory.alwaysLiveBytes].map(expand);
    return new TileChart({
        label: 'Memory needed by each tile',
        unit: 'bytes',
        height,
        layers: [
            {label: 'Gaps', colour: 'memory-gaps', values: all},
            {label: 'Shared over time', colour: 'memory-shared', values: occupied},
            {label: 'Always live', colour: 'memory-live', values: live},
        ],
        limit: {value: target.bytesPerTile, label: `A tile has ${formatBytes(target.bytesPerTile)}`},
        describe: tile => [
            ['Needs', formatExactBytes(all[tile])],
            ['Always live', formatBytes(live[tile])],
            ['Shared over time', formatBytes(occupied[tile] - live[tile])],
            ['Gaps', formatBytes(all[tile] - occupied[tile])],
            [
                all[tile] > target.bytesPerTile ? 'Over by' : 'Free',
                formatBytes(Math.abs(target.bytesPerTile - all[tile])),
            ],
        ],
        pick: tile => navigate('memory', {tile}),
    });
}

/**
 * The number of the memory element that an address is in.
 * @param {number} address
 */
function memoryElementAt(address) {
    const {
        memoryBase,
        interleavedBase,
        elementBytes: [plain, interleaved],
    } = profile.target;
    const below = Math.floor(Math.min(address, interleavedBase) / plain) - Math.floor(memoryBase / plain);
    return below + Math.floor(Math.max(0, address - interleavedBase) / interleaved);
}

/** @param {Allocation} allocation */
const memoryElementsOf = ({address, bytes}) =>
    formatRange(memoryElementAt(address), memoryElementAt(address + Math.max(bytes, 1) - 1));

/**
 * Those that share addresses get different lanes.
 * @param {Layout} layout @returns {Allocation[]}
 */
function allocationsOf({owner, address, bytes}) {
    const maxLanes = 16;
    /** @type {number[]} */
    const laneEnds = [];
    return owner.map((index, at) => {
        const free = laneEnds.findIndex(end => end <= address[at]);
        const lane = free >= 0 ? free : Math.min(laneEnds.length, maxLanes - 1);
        laneEnds[lane] = Math.max(laneEnds[lane] ?? 0, address[at] + bytes[at]);
        return {owner: profile.memory.owners[index], address: address[at], bytes: bytes[at], lane};
    });
}

/** @param {Allocation} allocation @param {number} tile */
function elementsIn({owner}, tile) {
    return owner.variable === null ? '' : describeElements(profile.variables[owner.variable], tile);
}

/** @param {Allocation[]} allocations @param {number} tile @param {?number} variable to mark */
function addressMap(allocations, tile, variable) {
    const {memoryBase, bytesPerTile, interleavedBase, elementBytes} = profile.target,
        limit = memoryBase + bytesPerTile;
    const lanes = 1 + largest(allocations.map(({lane}) => lane)),
        laneHeight = lanes > 4 ? 16 : 30,
        labelHeight = 18;
    const end = largest(allocations.map(({address, bytes}) => address + bytes));
    const x = new Axis(memoryBase, Math.max(end, limit), {
        title: 'Address (lines divide memory elements)',
        format: formatAddress,
        leastSpan: 64,
        isBinary: true,
    });
    if (end - memoryBase < bytesPerTile / 2) x.show(memoryBase, memoryBase + 1.1 * (end - memoryBase));

    /** @param {number} across @param {number} down */
    function allocationAt(across, down) {
        const lane = Math.floor((down - PLOT_MARGIN.top - labelHeight) / laneHeight);
        return allocations.find(
            at =>
                at.lane === lane &&
                x.pixelOf(at.address) <= across + 1 &&
                x.pixelOf(at.address + at.bytes) >= across - 1,
        );
    }
    return new Plot({
        label: `The addresses of tile ${tile}`,
        x,
        y: new Axis(0, 1, {}),
        hidesY: true,
        height: labelHeight + lanes * laneHeight + 4,
        legend: note(
            lanes > 1 ? 'Boxes above one another share addresses, as they are never live together.' : '',
        ),
        draw(context, plot) {
            for (let address = memoryBase, count = 0; address < limit && count < 4096; count++) {
                const size = elementBytes[Number(address >= interleavedBase)];
                drawRule(context, plot, x, (address += size - (address % size)), 'line');
            }
            for (const {owner, address, bytes, lane} of allocations)
                drawBox(context, x, {
                    from: address,
                    to: address + bytes,
                    top: PLOT_MARGIN.top + labelHeight + lane * laneHeight,
                    height: laneHeight - 2,
                    colour: categoryColour(owner.category),
                    label: owner.name,
                    isMarked: variable !== null && owner.variable === variable,
                });
            if (end > limit) drawRule(context, plot, x, limit, 'error', 'End of memory');
            if (interleavedBase < limit)
                drawRule(context, plot, x, interleavedBase, 'muted', 'Second region');
        },
        describe(across, down) {
            const found = allocationAt(across, down);
            return !found
                ? null
                : tip(found.owner.name, [
                      ['Category', profile.memory.categories[found.owner.category].name],
                      ['Size', formatExactBytes(found.bytes)],
                      ['Address', formatAddress(found.address)],
                      ['Memory elements', memoryElementsOf(found)],
                      ['Holds', elementsIn(found, tile)],
                  ]);
        },
        pick(across, down) {
            const picked = allocationAt(across, down)?.owner.variable;
            if (typeof picked === 'number') navigate('tensors', {variable: picked, tile});
        },
    });
}

/** @param {Allocation[]} allocations @param {number} tile */
function allocationTable(allocations, tile) {
    const {categories} = profile.memory;
    /** @type {Column<Allocation>[]} */
    const columns = [
        nameColumn(
            'Allocation',
            ({owner}) => owner.name,
            ({owner}) =>
                owner.variable === null
                    ? userName(owner.name)
                    : link(userName(owner.name), 'tensors', {variable: owner.variable, tile}),
        ),
        {
            title: 'Holds',
            value: ({owner}) => owner.variable ?? -1,
            cell: at => elementsIn(at, tile) && userName(elementsIn(at, tile)),
            classes: 'wide',
        },
        {
            title: 'Category',
            value: ({owner}) => categories[owner.category].name,
            cell: ({owner}, name) => make('span', '', swatch(categoryColour(owner.category)), name),
        },
        {title: 'Live', value: ({owner}) => (owner.alwaysLive ? 'always' : 'at times')},
        numberColumn('Address', at => at.address, formatAddress),
        {title: 'Memory elements', value: at => at.address, cell: memoryElementsOf, classes: 'number'},
        numberColumn('Bytes', at => at.bytes),
    ];
    return new Table(allocations, columns, {sortBy: 6});
}

/**
 * The sum that leads to what a tile needs. Categories count each allocation in full, so the addresses that
 * several take turns at are subtracted.
 * @param {number} tile
 */
function tileSum(tile) {
    const {memory} = profile,
        [needs, occupied] = [memory.bytes, memory.occupiedBytes].map(series => expand(series)[tile]);
    const categories = memory.categories.map(({name, bytes}, index) => ({
        label: capitalise(name),
        colour: categoryColour(index),
        value: expand(bytes)[tile],
    }));
    const gaps = {label: 'Gaps', colour: 'memory-gaps', value: needs - occupied},
        saved = total(categories.map(({value}) => value)) - occupied,
        whole = needs + saved;
    /** @param {string} label @param {?string} colour @param {number} bytes */
    const row = (label, colour, bytes, sign = '') =>
        make(
            'tr',
            '',
            make('td', '', colour && swatch(colour), label),
            make('td', 'number', sign + formatBytes(bytes)),
            make('td', 'number', `${sign}${formatCount(bytes)} B`),
        );
    const used = categories.filter(({value}) => value > 0);
    const rows = [...used, gaps].map(({label, colour, value}) => row(label, colour, value));
    const bar = [...used, gaps]
        .filter(({value}) => value > 0)
        .map(({colour, value}) => barPart(value / whole, colour));
    return make(
        'div',
        'breakdown',
        make('div', 'bar', ...bar),
        make(
            'table',
            'sum',
            make('tbody', '', ...rows, row('Saved by sharing', null, saved, saved ? '−' : '')),
            make('tfoot', '', row('Needs', null, needs)),
        ),
    );
}

/** @param {number} tile @param {?number} variable */
function tileCards(tile, variable) {
    const {memory, target} = profile,
        layout = memory.layouts[expand(memory.layout)[tile]];
    const allocations = allocationsOf(layout),
        table = allocationTable(allocations, tile);
    const bytes = expand(memory.bytes)[tile],
        spare = target.bytesPerTile - bytes;
    table.select(({owner}) => variable !== null && owner.variable === variable);
    return [
        card(
            tileName(tile),
            make(
                'span',
                spare < 0 ? 'bad' : '',
                `Needs ${formatExactBytes(bytes)}: ${formatBytes(Math.abs(spare))} ${spare < 0 ? 'over' : 'free'}`,
            ),
            tileSum(tile),
            addressMap(allocations, tile, variable).element,
        ),
        table.inCard(
            `Allocations on tile ${tile}`,
            layout.omitted > 0 &&
                note(
                    `The profile leaves out ${plural(layout.omitted, 'smaller allocation')}, of ${formatBytes(layout.omittedBytes)} in all.`,
                ),
        ),
    ];
}

/** @returns {View} */
function memoryView() {
    const {memory, target} = profile,
        bytes = expand(memory.bytes),
        chart = memoryChart(150),
        detail = make('div', 'stack');
    const entry = tileEntry();
    const figures = make(
        'div',
        'figures',
        figure(
            'Fullest tile',
            formatBytes(bytes[memory.fullestTile]),
            link(`tile ${memory.fullestTile}`, 'memory', {tile: memory.fullestTile}),
            memory.overfullTiles > 0,
        ),
        figure(
            'Mean tile',
            formatBytes(total(bytes) / target.tiles),
            `of ${formatBytes(target.bytesPerTile)}`,
        ),
        figure(
            'All tiles',
            formatBytes(total(bytes)),
            `of ${formatBytes(target.bytesPerTile * target.tiles)}`,
        ),
        figure(
            'Tiles over their memory',
            formatCount(memory.overfullTiles),
            `of ${formatCount(target.tiles)}`,
            memory.overfullTiles > 0,
        ),
    );
    return {
        element: viewElement(
            'Memory',
            'modelled',
            'What each tile holds. Click a bar to look inside that tile.',
            card('All tiles', entry.element, figures, chart.element),
            detail,
        ),
        select(choice) {
            const tile = choice.tile ?? memory.fullestTile;
            entry.show(tile);
            chart.select(tile);
            fill(detail, ...tileCards(tile, choice.variable ?? null));
        },
    };
}
