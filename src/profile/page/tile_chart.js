/* A bar for each tile. Where tiles outnumber pixels, each pixel shows its largest, so no outlier is lost. */
'use strict';

/**
 * @typedef {object} TileChartOptions
 * @property {string} label
 * @property {(LegendEntry & {values: Float64Array})[]} layers each drawn from zero, over those before it
 * @property {'bytes'|'cycles'} unit
 * @property {(tile: number) => [string, Content][]} [describe] by default each layer's value
 * @property {(tile: number) => void} [pick]
 * @property {{value: number, label: string}} [limit] above which the bars turn red
 * @property {number} [height]
 */

class TileChart {
    /** @param {TileChartOptions} options */
    constructor(options) {
        const {label, layers, unit, limit, pick, height = 130} = options,
            isBytes = unit === 'bytes';
        this.options = options;
        /** @type {?number} */
        this.selected = null;
        this.tops = layers[0].values.map((_, tile) =>
            layers.reduce((most, layer) => Math.max(most, layer.values[tile]), 0),
        );
        const most = largest(this.tops);
        /* A limit far above the bars would flatten them. */
        const top = limit && most > limit.value / 8 ? Math.max(most, limit.value) : most;
        const exactly = isBytes ? formatExactBytes : formatCycles;
        const describe =
            options.describe ?? (tile => layers.map(layer => [layer.label, exactly(layer.values[tile])]));
        /** @type {Plot} */
        this.plot = new Plot({
            label,
            height,
            legend: legend(
                limit && most > limit.value
                    ? [...layers, {label: 'Over the limit', colour: 'error'}]
                    : layers,
            ),
            x: tileAxis(tilesInUse(this.tops)),
            y: new Axis(0, (top * height) / (height - 18), {
                title: isBytes ? '' : 'Cycles',
                format: isBytes ? formatBytes : formatShort,
                isBinary: isBytes,
                isUpward: true,
            }),
            draw: context => this.draw(context),
            describe: across => tip(tileName(this.tileAt(across)), describe(this.tileAt(across))),
            pick: across => pick?.(this.tileAt(across)),
        });
        this.element = this.plot.element;
    }

    /** @param {?number} tile */
    select(tile) {
        this.plot.returnHome();
        this.plot.x.seek(tile);
        this.selected = tile;
    }

    /** @param {number} across */
    tileAt(across) {
        let [best, last] = this.plot.x.cellsAt(across);
        for (let tile = best; tile <= last; tile++) best = this.tops[tile] > this.tops[best] ? tile : best;
        return best;
    }

    /** @param {CanvasRenderingContext2D} context */
    draw(context) {
        const {plot, selected} = this,
            {x, y} = plot,
            {layers, limit} = this.options;
        const gap = x.scale >= 6 ? x.scale / 12 : 0;
        for (let across = x.firstPixel; across < x.firstPixel + x.pixels; across++) {
            const tile = this.tileAt(across + 0.5);
            if (gap && (across + 0.5 < x.pixelOf(tile) + gap || across + 0.5 > x.pixelOf(tile + 1) - gap))
                continue;
            /** @param {number} low @param {number} high @param {string} colour */
            const drawBar = (low, high, colour) => {
                context.fillStyle = colourOf(colour);
                if (high > low)
                    context.fillRect(across, y.pixelOf(low), 1, -Math.max(1, (high - low) * y.scale));
            };
            for (const {values, colour} of layers) drawBar(0, values[tile], colour);
            if (limit) drawBar(limit.value, this.tops[tile], 'error');
        }
        drawIpuBorders(context, plot, x);
        if (selected !== null) markCell(context, plot, x, selected, `Tile ${selected}`);
        if (limit) drawRule(context, plot, y, limit.value, 'error', limit.label);
    }
}
