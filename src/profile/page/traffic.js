/* How many bytes each tile delivers to each other one. */
'use strict';

/**
 * For each pixel, the index of the busiest pair that it shows, or -1. Every pair gets a few pixels.
 * @param {Traffic} traffic @param {Axis} x @param {Axis} y
 */
function pairsOfPixels({grain, from, to, bytes}, x, y) {
    const pairs = new Int32Array(x.pixels * y.pixels).fill(-1);
    /** @param {Axis} axis @param {number} tile */
    function pixelRange(axis, tile) {
        const size = grain * axis.scale,
            first = Math.floor((tile - axis.from) * axis.scale);
        const end =
            size < 2 ? first + 2 : Math.floor((tile + grain - axis.from) * axis.scale) - Number(size >= 8);
        return [Math.max(0, first), Math.min(axis.pixels, end)];
    }
    bytes.forEach((amount, pair) => {
        const [left, right] = pixelRange(x, to[pair]),
            [top, bottom] = pixelRange(y, from[pair]);
        for (let line = top; line < bottom; line++)
            for (let at = line * x.pixels + left; at < line * x.pixels + right; at++)
                if (pairs[at] < 0 || amount > bytes[pairs[at]]) pairs[at] = pair;
    });
    return pairs;
}

class TrafficMatrix {
    /** @param {Traffic} traffic */
    constructor(traffic) {
        const {grain, from, to, bytes} = traffic,
            most = largest(bytes),
            least = bytes.reduce((a, b) => Math.min(a, b));
        const tiles = Math.min(profile.target.tiles, Math.max(largest(from), largest(to)) + grain),
            lowest = [...from, ...to].reduce((a, b) => Math.min(a, b));
        /* An exchange among a few high tiles begins with only those in view. */
        const [x, y] = ['Receiving tile', 'Sending tile'].map(title => {
            const isLocal = tiles > 64 && lowest > tiles / 2,
                axis = cellAxis(isLocal ? profile.target.tiles : tiles, title);
            if (isLocal) axis.show(lowest, tiles);
            return axis;
        });
        let pairs = new Int32Array(0);
        /** @type {?number} */
        this.marked = null;

        /**
         * Small cells are hard to hit, so one nearby will do.
         * @param {number} across @param {number} down
         */
        function pairAt(across, down) {
            const column = Math.floor(across - x.firstPixel),
                line = Math.floor(down - y.firstPixel);
            for (const below of [0, -2, 2])
                for (const beside of [0, -2, 2]) {
                    const pair = pairs[(line + below) * x.pixels + clamp(column + beside, 0, x.pixels - 1)];
                    if (pair >= 0) return pair;
                }
            return null;
        }
        this.plot = new Plot({
            label: 'Bytes from each tile to each other',
            x,
            y,
            height: clamp(64 * tiles, 200, clamp(innerWidth - 140, 240, 520)),
            isPicture: true,
            legend:
                most > least
                    ? rampLegend('heat', formatBytes(least), `${formatBytes(most)}, on a log scale`)
                    : legend([{label: formatBytes(most), colour: 'heat-4'}]),
            draw: (context, plot) => {
                const raster = new Raster(x, y),
                    ramp = colourRamp('heat'),
                    empty = packedColour('page');
                pairs = pairsOfPixels(traffic, x, y);
                for (let at = 0; at < pairs.length; at++)
                    raster.pixels[at] =
                        pairs[at] < 0
                            ? empty
                            : ramp(
                                  most > least
                                      ? Math.log(bytes[pairs[at]] / least) / Math.log(most / least)
                                      : 1,
                              );
                raster.drawOn(context);
                for (const axis of [x, y]) {
                    drawIpuBorders(context, plot, axis);
                    if (this.marked !== null) markCell(context, plot, axis, this.marked);
                }
            },
            describe(across, down) {
                const pair = pairAt(across, down);
                return pair === null
                    ? null
                    : tip(
                          `${grain > 1 ? 'Tiles' : 'Tile'} ${tileGroup(from[pair], grain)} to ${tileGroup(to[pair], grain)}`,
                          [
                              ['Delivered', formatExactBytes(bytes[pair])],
                              ['Share', formatPercent(bytes[pair] / total(bytes))],
                          ],
                      );
            },
            pick: (across, down) => amend({tile: from[pairAt(across, down) ?? -1] ?? null}),
        });
    }

    /** @param {?number} tile */
    mark(tile) {
        this.marked = tile;
        this.plot.returnHome();
        for (const axis of this.plot.mainAxes) axis.seek(tile);
    }
}

/**
 * What each tile delivers or receives. The tiles of a group get its mean.
 * @param {Traffic} traffic @param {'from'|'to'} end
 */
function bytesByTile(traffic, end) {
    const {grain, bytes} = traffic,
        values = new Float64Array(profile.target.tiles);
    traffic[end].forEach((tile, pair) => (values[tile] += bytes[pair]));
    for (let first = 0; grain > 1 && first < values.length; first += grain)
        values.fill(values[first] / Math.min(grain, values.length - first), first, first + grain);
    return values;
}

/** @typedef {{step: number, phase: number, traffic: Traffic}} Exchange */

/**
 * Those that deliver the most in all their runs come first.
 * @returns {Exchange[]}
 */
function allExchanges() {
    const {steps, exchanges = []} = profile,
        sums = exchanges.map(({bytes}) => total(bytes));
    return steps
        .flatMap(({phases, runs}, step) =>
            phases.flatMap(({exchange = null}, phase) =>
                exchange === null
                    ? []
                    : [{step, phase, traffic: exchanges[exchange], bytes: runs * sums[exchange]}],
            ),
        )
        .sort((a, b) => b.bytes - a.bytes);
}

/** @param {Exchange} exchange */
function exchangeName({step, phase}) {
    const owner = profile.steps[step],
        isOneOfSeveral = owner.phases.filter(({kind}) => kind === 'exchange').length > 1;
    return stepName(owner) + (isOneOfSeveral ? ` (${phaseName(owner, owner.phases[phase])})` : '');
}

/** @param {Traffic} traffic @param {?number} tile @param {Choice} scope which exchange it is of, if any */
function pairsCard({grain, from, to, bytes}, tile, scope) {
    const group = tile === null ? null : tile - (tile % grain),
        whole = total(bytes);
    /** @param {number} first */
    const tileLink = first => link(tileGroup(first, grain), 'traffic', {...scope, tile: first});
    /** @type {Column<number>[]} */
    const columns = [
        numberColumn('From', pair => from[pair], tileLink),
        numberColumn('To', pair => to[pair], tileLink),
        numberColumn('Data', pair => bytes[pair], formatBytes),
        numberColumn('Share', pair => bytes[pair] / whole, formatPercent),
    ];
    const rows = indices(bytes.length).filter(
        pair => group === null || from[pair] === group || to[pair] === group,
    );
    return card(
        tile === null ? 'Busiest pairs' : `Pairs with tile ${tile}`,
        tile !== null && link('All pairs', 'traffic', {...scope, tile: null}),
        rows.length ? new Table(rows, columns, {sortBy: 2}).element : note('It sends and receives nothing.'),
    );
}

/** @param {?Exchange} exchange or null for all runs of them all @returns {View} */
function trafficCards(exchange) {
    const traffic = exchange?.traffic ?? profile.traffic,
        scope = {step: exchange?.step, phase: exchange?.phase};
    const {grain, from, to, bytes} = traffic,
        {tilesPerIpu, tiles} = profile.target;
    if (!bytes.length) return {element: emptyState('No traffic', 'No tile sends anything to another.')};

    const matrix = new TrafficMatrix(traffic),
        pairs = make('div', ''),
        mean = grain > 1 ? `, as the mean of ${grain} tiles` : '';
    const ends = [
        {label: 'Delivered by each tile' + mean, values: bytesByTile(traffic, 'from')},
        {label: 'Received by each tile' + mean, values: bytesByTile(traffic, 'to')},
    ];
    const charts = ends.map(
        ({label, values}) =>
            new TileChart({
                label,
                unit: 'bytes',
                height: 70,
                layers: [{label, colour: 'exchange', values}],
                pick: tile => amend({tile}),
            }),
    );
    const [sender, receiver] = ends.map(({values}) =>
        peakOf(
            values,
            grain,
            most => formatBytes(most) + (grain > 1 ? ' each' : ''),
            (text, tile) => link(text, 'traffic', {...scope, tile}),
        ),
    );
    const crossing = total(
        bytes.filter(
            (_, pair) => Math.floor(from[pair] / tilesPerIpu) !== Math.floor(to[pair] / tilesPerIpu),
        ),
    );
    const totals = card(
        exchange ? 'One run of the exchange' : 'All runs',
        null,
        facts([
            ['Step', exchange && stepLink(exchange.step)],
            ['Runs', exchange && formatCount(profile.steps[exchange.step].runs)],
            ['Delivered', formatBytes(total(bytes))],
            ['Between IPUs', tiles > tilesPerIpu && formatBytes(crossing)],
            [grain > 1 ? `Pairs of ${grain}-tile groups` : 'Pairs of tiles', formatCount(bytes.length)],
            ['Busiest sender', sender],
            ['Busiest receiver', receiver],
        ]),
    );
    return {
        element: make(
            'div',
            'stack',
            make(
                'div',
                'columns',
                card('Tile to tile', null, matrix.plot.element),
                make('div', 'stack', totals, pairs),
            ),
            card('For each tile', null, ...charts.map(chart => chart.element)),
        ),
        select({tile = null}) {
            matrix.mark(tile);
            charts.forEach(chart => chart.select(tile));
            fill(pairs, pairsCard(traffic, tile, scope));
        },
    };
}

/** The list offers this many exchanges. Each step links to its own. */
const LISTED_EXCHANGES = 200;

/** @returns {View} */
function trafficView() {
    const exchanges = allExchanges(),
        holder = make('div', ''),
        missing = note('The profile has no exchange of that step by itself, so this is all of them.');
    let listed = exchanges;
    const picker = new Dropdown('Exchange', index =>
            amend({step: listed[index - 1]?.step, phase: listed[index - 1]?.phase}),
        ),
        entry = tileEntry();
    /** @type {?{exchange: ?Exchange, cards: View}} */
    let shown = null;
    return {
        element: viewElement(
            'Traffic',
            'modelled',
            'Bytes delivered from tile to tile. A multicast counts once for each receiver.',
            profile.traffic.bytes.length + exchanges.length > 0 && controlRow(picker, entry),
            missing,
            holder,
        ),
        select(choice) {
            const ofStep = exchanges.filter(({step}) => step === choice.step);
            const exchange = ofStep.find(({phase}) => phase === choice.phase) ?? ofStep[0] ?? null;
            if (shown?.exchange !== exchange) {
                shown = {exchange, cards: trafficCards(exchange)};
                fill(holder, shown.cards.element);
            }
            shown.cards.select?.(choice);
            listed = exchanges.filter((other, rank) => rank < LISTED_EXCHANGES || other === exchange);
            picker.show(['All, over all runs', ...listed.map(exchangeName)], 1 + listed.indexOf(exchange));
            entry.show(choice.tile);
            missing.hidden = choice.step === undefined || exchange !== null;
        },
    };
}
