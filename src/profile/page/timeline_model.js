/* A timeline's geometry: its axis, on which the undrawn runs of loops are folded up, and its pixels. */
'use strict';

/** @typedef {{index: number, step: number, phase: Phase, begin: number, end: number, starts: Series}} TimelineRow */

/** @typedef {{runs: number, begin: number, end: number, from: number, to: number}} Fold from and to are places */

/** Its values are places, which are cycles but for what folds take out. */
class FoldedAxis extends Axis {
    /** @param {Timeline} timeline @param {boolean} isFolded */
    constructor(timeline, isFolded) {
        /** @type {Fold[]} */
        const folds = [];
        const undrawn = indices(timeline.step.length).filter(row => timeline.step[row] === null);
        for (const row of undrawn.sort((a, b) => timeline.begin[a] - timeline.begin[b])) {
            const begin = Math.max(timeline.begin[row], folds[folds.length - 1]?.end ?? 0),
                end = timeline.end[row];
            if (end > begin) folds.push({runs: timeline.phase[row], begin, end, from: 0, to: 0});
        }

        /* One fold gets about a tenth of the width, and all together at most a quarter. */
        const cycles = largest(timeline.end),
            drawn = cycles - total(folds.map(fold => fold.end - fold.begin));
        const widest = isFolded ? Math.max(1, drawn / 3 / Math.max(3, folds.length)) : Infinity;
        let taken = 0;
        for (const fold of folds) {
            fold.from = fold.begin - taken;
            fold.to = fold.from + Math.min(widest, fold.end - fold.begin);
            taken = fold.end - fold.to;
        }
        super(0, cycles - taken, {
            title: taken ? 'Cycle (hatched parts are not to scale)' : 'Cycle',
            leastSpan: 16,
            format: formatCount,
        });
        this.folds = folds;
        this.isFolded = isFolded;
    }

    /** @param {number} cycle */
    placeOf(cycle) {
        let low = 0;
        for (let high = this.folds.length; low < high;) {
            const middle = (low + high) >> 1;
            if (this.folds[middle].begin < cycle) low = middle + 1;
            else high = middle;
        }
        const fold = this.folds[low - 1];
        if (!fold || cycle >= fold.end) return fold ? fold.to + (cycle - fold.end) : cycle;
        return fold.from + ((fold.to - fold.from) * (cycle - fold.begin)) / (fold.end - fold.begin);
    }

    /**
     * Round numbers of cycles, in each stretch between folds.
     * @param {number} spacing
     */
    ticks(spacing) {
        if (!this.isFolded) return super.ticks(spacing);
        const step = this.roundStep(spacing),
            ticks = [];
        for (let index = 0; index <= this.folds.length; index++) {
            const before = this.folds[index - 1] ?? {end: 0, to: 0},
                shift = before.end - before.to;
            const from = Math.max(this.from, before.to),
                to = Math.min(this.to, this.folds[index]?.from ?? this.high);
            const first = Math.ceil((from + shift) / step),
                count = Math.floor((to + shift) / step) - first + 1;
            for (const tick of indices(clamp(count, 0, 100)))
                ticks.push({at: (first + tick) * step - shift, label: this.format((first + tick) * step)});
        }
        return ticks;
    }
}

/** @param {Timeline} timeline @returns {TimelineRow[]} */
function drawnRows({step, phase, begin, end, starts}) {
    return step.flatMap((at, index) =>
        at === null
            ? []
            : [
                  {
                      index,
                      step: at,
                      phase: profile.steps[at].phases[phase[index]],
                      begin: begin[index],
                      end: end[index],
                      starts: starts[index],
                  },
              ],
    );
}

/**
 * How many tiles there are up to the last one that does anything but listen to a predicate or a sync.
 * @param {TimelineRow[]} rows
 */
function busyTiles(rows) {
    let count = 0;
    const working = rows.filter(({phase}) => phase.kind !== 'exchange' || phase.tiles < profile.target.tiles);
    for (const load of new Set(
        working.filter(({phase}) => phase.kind !== 'sync').map(({phase}) => phase.load),
    ))
        eachRun(load, (_, end, cycles) => (count = cycles ? Math.max(count, end) : count));
    return count;
}

/** Works out what each pixel of a timeline shows. */
class TimelinePainter {
    /** @param {TimelineRow[]} rows @param {FoldedAxis} x @param {Axis} y */
    constructor(rows, x, y) {
        this.rows = rows;
        this.x = x;
        this.y = y;
        /** @type {Map<string, {starts: Float32Array, ends: Float32Array}>} */
        this.bands = new Map();
        this.bandsAreFor = '';
    }

    /**
     * For each line of pixels, when the first of its tiles starts on the row and when the last one ends.
     * @param {TimelineRow} row
     */
    band(row) {
        const key = `${row.starts} ${row.phase.load}`,
            known = this.bands.get(key),
            {from, scale, pixels} = this.y;
        if (known) return known;
        const starts = new Float32Array(pixels).fill(Infinity),
            ends = new Float32Array(pixels);
        eachRunOfBoth(row.starts, row.phase.load, (first, end, start, load) => {
            if (!load) return;
            const top = (first - from) * scale,
                bottom = (end - from) * scale;
            const stop = Math.min(pixels, scale < 1 ? Math.ceil(bottom) : Math.round(bottom));
            for (let line = Math.max(0, scale < 1 ? Math.floor(top) : Math.round(top)); line < stop; line++) {
                starts[line] = Math.min(starts[line], start);
                ends[line] = Math.max(ends[line], start + load);
            }
        });
        this.bands.set(key, {starts, ends});
        return {starts, ends};
    }

    /**
     * Adds the fraction of each pixel that a row fills.
     * @param {TimelineRow} row @param {Float32Array} coverage by column, then by line
     */
    cover(row, coverage) {
        const {x} = this,
            width = x.pixels,
            height = this.y.pixels;
        const origin = (x.placeOf(row.begin) - x.from) * x.scale,
            limit = (x.placeOf(row.end) - x.from) * x.scale;
        if (limit <= 0 || origin >= width || limit <= origin) return;
        const scale = (limit - origin) / (row.end - row.begin),
            stop = Math.min(limit, width);
        const {starts, ends} = this.band(row);
        for (let line = 0; line < height; line++) {
            if (!ends[line]) continue;
            const left = Math.max(0, origin + starts[line] * scale),
                right = Math.min(stop, origin + ends[line] * scale);
            for (let column = Math.floor(left); column < right; column++)
                coverage[column * height + line] += Math.min(right, column + 1) - Math.max(left, column);
        }
    }

    /** A pixel has the colour of what fills most of it, and is paler the more of it is spent waiting. */
    paint() {
        const {x, y} = this,
            raster = new Raster(x, y),
            {width, height} = raster;
        if (this.bandsAreFor !== `${y.from} ${y.to}`) this.bands.clear();
        this.bandsAreFor = `${y.from} ${y.to}`;

        const [coverage, most, busy] = indices(3).map(() => new Float32Array(width * height));
        const colours = new Uint32Array(width * height),
            waiting = packedColour('sync');
        for (const activity of ALL_ACTIVITIES) {
            const rows = this.rows.filter(row => activityOf(row.phase) === activity),
                colour = packedColour(activity);
            if (!rows.length || activity === 'sync') continue;
            coverage.fill(0);
            rows.forEach(row => this.cover(row, coverage));
            for (let at = 0; at < coverage.length; at++) {
                busy[at] += coverage[at];
                if (coverage[at] > most[at]) {
                    most[at] = coverage[at];
                    colours[at] = colour;
                }
            }
        }
        for (let column = 0, at = 0; column < width; column++)
            for (let line = 0; line < height; line++, at++)
                raster.pixels[line * width + column] = busy[at]
                    ? mixColours(waiting, colours[at], Math.min(1, 0.5 + 0.5 * busy[at]))
                    : waiting;
        return raster;
    }
}
