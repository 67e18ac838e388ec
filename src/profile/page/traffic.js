/* How many bytes each tile delivers to each other one. */
'use strict';

/**
 * The tiles that one row or column of the traffic stands for.
 * @param {number} first
 */
const trafficGroup = first =>
    formatRange(first, Math.min(first + profile.traffic.grain, profile.target.tiles) - 1);

/**
 * For each pixel, the index of the busiest pair that it shows, or -1. Every pair gets a few pixels.
 * @param {Axis} x @param {Axis} y
 */
function pairsOfPixels(x, y) {
    const {grain, from, to, bytes} = profile.traffic,
        pairs = new Int32Array(x.pixels * y.pixels).fill(-1);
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
    constructor() {
        const {grain, from, to, bytes} = profile.traffic,
            most = largest(bytes),
            least = bytes.reduce((a, b) => Math.min(a, b));
        const tiles = Math.min(profile.target.tiles, Math.max(largest(from), largest(to)) + grain);
        const x = cellAxis(tiles, 'Receiving tile'),
            y = cellAxis(tiles, 'Sending tile');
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
                pairs = pairsOfPixels(x, y);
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
                          `${grain > 1 ? 'Tiles' : 'Tile'} ${trafficGroup(from[pair])} to ${trafficGroup(to[pair])}`,
                          [
                              ['Delivered', formatExactBytes(bytes[pair])],
                              ['Share', formatPercent(bytes[pair] / total(bytes))],
                          ],
                      );
            },
            pick: (across, down) => navigate('traffic', {tile: from[pairAt(across, down) ?? -1]}),
        });
    }
}

/** @param {string} label @param {number[]} tiles of each pair */
function trafficChart(label, tiles) {
    const {grain, bytes} = profile.traffic,
        values = new Float64Array(profile.target.tiles);
    tiles.forEach((tile, pair) => (values[tile] += bytes[pair]));
    for (let first = 0; grain > 1 && first < values.length; first += grain)
        values.fill(values[first] / Math.min(grain, values.length - first), first, first + grain);
    return new TileChart({
        label,
        unit: 'bytes',
        height: 70,
        layers: [{label, colour: 'exchange', values}],
        pick: tile => navigate('traffic', {tile}),
    });
}

/** @param {?number} tile */
function pairsCard(tile) {
    const {grain, from, to, bytes} = profile.traffic,
        group = tile === null ? null : tile - (tile % grain),
        whole = total(bytes);
    /** @type {Column<number>[]} */
    const columns = [
        numberColumn('From', pair => from[pair], trafficGroup),
        numberColumn('To', pair => to[pair], trafficGroup),
        numberColumn('Data', pair => bytes[pair], formatBytes),
        numberColumn('Share', pair => bytes[pair] / whole, formatPercent),
    ];
    const rows = indices(bytes.length).filter(
        pair => group === null || from[pair] === group || to[pair] === group,
    );
    return card(
        tile === null ? 'Busiest pairs' : `Pairs with tile ${tile}`,
        tile !== null && link('All pairs', 'traffic'),
        rows.length ? new Table(rows, columns, {sortBy: 2}).element : note('It sends and receives nothing.'),
    );
}

/** @returns {View} */
function trafficView() {
    const {grain, from, to, bytes} = profile.traffic,
        {tilesPerIpu, tiles} = profile.target;
    const introduction =
        'Bytes delivered from tile to tile, over all runs. A multicast counts once for each receiver.';
    if (!bytes.length)
        return {
            element: viewElement(
                'Traffic',
                'modelled',
                introduction,
                emptyState('No traffic', 'No tile sends anything to another.'),
            ),
        };
    const matrix = new TrafficMatrix(),
        pairs = make('div', ''),
        mean = grain > 1 ? `, as the mean of ${grain} tiles` : '';
    const charts = [
        trafficChart('Delivered by each tile' + mean, from),
        trafficChart('Received by each tile' + mean, to),
    ];
    const crossing = total(
        bytes.filter(
            (_, pair) => Math.floor(from[pair] / tilesPerIpu) !== Math.floor(to[pair] / tilesPerIpu),
        ),
    );
    const totals = card(
        'Totals',
        null,
        facts([
            ['Delivered', formatBytes(total(bytes))],
            ['Between IPUs', tiles > tilesPerIpu && formatBytes(crossing)],
            [grain > 1 ? `Pairs of ${grain}-tile groups` : 'Pairs of tiles', formatCount(bytes.length)],
        ]),
    );
    return {
        element: viewElement(
            'Traffic',
            'modelled',
            introduction,
            make(
                'div',
                'columns',
                card('Tile to tile', null, matrix.plot.element),
                make('div', 'stack', totals, pairs),
            ),
            card('For each tile', null, ...charts.map(chart => chart.element)),
        ),
        select({tile = null}) {
            matrix.marked = tile;
            matrix.plot.invalidate();
            charts.forEach(chart => chart.select(tile));
            fill(pairs, pairsCard(tile));
        },
    };
}
