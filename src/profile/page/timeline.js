/* What every tile does during one run of a program. */
'use strict';

const STEP_LANE = {height: 22, gap: 4};

/** @param {Fold} fold @param {number} pixels of room */
function foldLabel({runs}, pixels) {
    if (!runs) return 'not drawn';
    return pixels > 140 ? plural(runs, 'more run') : `+${formatShort(runs)}`;
}

class TimelineChart {
    /** @param {number} program @param {boolean} isFolded @param {number} mostHeight */
    constructor(program, isFolded, mostHeight) {
        this.program = program;
        this.rows = drawnRows(profile.timelines[program]);
        this.x = new FoldedAxis(profile.timelines[program], isFolded);
        this.y = tileAxis(busyTiles(this.rows));
        this.painter = new TimelinePainter(this.rows, this.x, this.y);
        /** @type {Choice} */
        this.marked = {};

        const used = new Set(this.rows.map(row => activityOf(row.phase))).add('sync');
        this.plot = new Plot({
            label: 'What each tile does over time',
            x: this.x,
            y: this.y,
            height: clamp(28 * this.y.span, 112, mostHeight),
            headroom: STEP_LANE.height + STEP_LANE.gap,
            legend: legend(
                ALL_ACTIVITIES.filter(activity => used.has(activity)).map(colour => ({
                    label: ACTIVITIES[colour],
                    colour,
                })),
            ),
            draw: context => this.draw(context),
            describe: (across, down) => this.describe(across, down),
            pick: (across, down) => {
                const found = this.find(across, down);
                if (found) navigate('timeline', {program, step: found.row.step, tile: found.tile});
            },
        });
    }

    /**
     * Zooms to the step's first run, unless some run is already easy to see.
     * @param {Choice} choice
     */
    mark(choice) {
        const {x} = this,
            runs = this.rows.filter(row => row.step === choice.step);
        const ranges = runs.map(row => [x.placeOf(row.begin), x.placeOf(row.end)]);
        const isPicked = document.activeElement === this.plot.canvas;
        if (
            ranges.length &&
            !isPicked &&
            !ranges.some(([from, to]) => to > x.from && from < x.to && to - from > x.span / 200)
        ) {
            const [from, to] = ranges[0];
            x.show(from - 4 * (to - from), to + 8 * (to - from));
        }
        this.marked = choice;
        this.plot.invalidate();
    }

    /** @param {CanvasRenderingContext2D} context */
    draw(context) {
        const {x, y, plot, marked} = this;
        this.painter.paint().drawOn(context);
        if (y.scale >= 6)
            for (let tile = Math.ceil(y.from); tile < y.to; tile++)
                drawRule(context, plot, y, tile, 'surface');
        drawIpuBorders(context, plot, y);
        this.drawSteps(context);
        for (const fold of x.folds) if (fold.to > x.from && fold.from < x.to) this.drawFold(context, fold);
        if (typeof marked.tile === 'number') markCell(context, plot, y, marked.tile);
    }

    /**
     * The lane above the tiles. Of the rows that begin in one pixel, it shows the longest.
     * @param {CanvasRenderingContext2D} context
     */
    drawSteps(context) {
        const {x, marked} = this;
        /** @type {Map<number, TimelineRow>} */
        const longest = new Map();
        for (const row of this.rows) {
            const pixel = Math.floor(x.pixelOf(x.placeOf(row.begin))),
                rival = longest.get(pixel);
            if (!rival || row.end - row.begin > rival.end - rival.begin) longest.set(pixel, row);
        }
        const longestLast = [...longest.values()].sort((a, b) => a.end - a.begin - (b.end - b.begin));
        for (const row of [...longestLast, ...this.rows.filter(({step}) => step === marked.step)])
            drawBox(context, x, {
                from: x.placeOf(row.begin),
                to: x.placeOf(row.end),
                top: PLOT_MARGIN.top,
                height: STEP_LANE.height,
                colour: activityOf(row.phase),
                label: stepName(profile.steps[row.step]),
                isMarked: row.step === marked.step,
            });
    }

    /** @param {CanvasRenderingContext2D} context @param {Fold} fold */
    drawFold(context, fold) {
        const {x, y} = this,
            left = x.pixelOf(Math.max(fold.from, x.from)),
            right = x.pixelOf(Math.min(fold.to, x.to));
        context.save();
        context.beginPath();
        context.rect(left, y.firstPixel, right - left, y.pixels);
        context.clip();
        context.fillStyle = colourOf('surface');
        context.fill();
        context.beginPath();
        for (let top = left; right - left > 3 && top < right + y.pixels; top += 9) {
            context.moveTo(top, y.firstPixel);
            context.lineTo(top - y.pixels, y.firstPixel + y.pixels);
        }
        context.strokeStyle = colourOf('sync');
        context.lineWidth = 2;
        context.stroke();
        context.restore();
        context.fillStyle = colourOf('text');
        drawFittedText(
            context,
            foldLabel(fold, right - left),
            left,
            right,
            PLOT_MARGIN.top + STEP_LANE.height / 2,
        );
    }

    /**
     * The row at a point. Below the lane of steps it is one in which a tile there is busy, if there is any.
     * @param {number} across @param {number} down
     * @returns {?{row: TimelineRow, tile: ?number, start: number, load: number, isBusy: boolean}}
     */
    find(across, down) {
        const {x, y} = this,
            low = x.valueAt(across - 1),
            high = x.valueAt(across + 1);
        /** @param {number} begin @param {number} end */
        const isHere = (begin, end) => x.placeOf(begin) <= high && x.placeOf(end) >= low;
        const rows = this.rows.filter(row => isHere(row.begin - row.phase.syncCycles, row.end));
        const [first, last] = y.cellsAt(down);
        const found = rows
            .sort((a, b) => b.end - b.begin - (a.end - a.begin))
            .slice(0, 16)
            .map(row => {
                if (down < y.firstPixel)
                    return {row, tile: null, start: row.begin, load: row.end - row.begin, isBusy: true};
                const loads = expand(row.phase.load),
                    tile = loads.indexOf(largest(loads.subarray(first, last + 1)), first);
                const start = row.begin + expand(row.starts)[tile],
                    load = loads[tile];
                return {row, tile, start, load, isBusy: load > 0 && isHere(start, start + load)};
            });
        return found.find(({isBusy}) => isBusy) ?? found[0] ?? null;
    }

    /** @param {number} across @param {number} down */
    describe(across, down) {
        const place = this.x.valueAt(across),
            fold = this.x.folds.find(({from, to}) => place >= from && place < to);
        if (fold)
            return tip(
                fold.runs
                    ? `${plural(fold.runs, 'more run')} of what comes before`
                    : 'Left out of the profile',
                [
                    ['Starts at', `cycle ${formatCount(fold.begin)}`],
                    ['Takes', formatCycles(fold.end - fold.begin)],
                ],
            );
        const found = this.find(across, down);
        if (!found) return null;
        const {row, tile, start, load, isBusy} = found;
        return tip(stepName(profile.steps[row.step]), [
            [tile === null ? 'Phase' : tileName(tile), ACTIVITIES[isBusy ? activityOf(row.phase) : 'sync']],
            ['Starts at', load > 0 && `cycle ${formatCount(start)}`],
            [tile === null ? 'Takes' : 'Busy for', formatCycles(load)],
            ['Slowest tile', formatCycles(row.phase.cycles)],
            ['Sync before', row.phase.syncCycles > 0 && formatCycles(row.phase.syncCycles)],
        ]);
    }
}

/** One that never ran counts for half a run. */
function costliestProgram() {
    const costs = profile.programs.map(({time, runs}) => time.cycles * Math.max(runs, 0.5));
    return Math.max(0, costs.indexOf(largest(costs)));
}

/** @returns {View} */
function timelineView() {
    const {programs, timelines} = profile,
        holder = make('div', ''),
        detail = make('div', '');
    const element = viewElement(
        'Timeline',
        'modelled',
        'One run of a program on every tile. Click the chart, then scroll to zoom and drag to pan.',
        holder,
        detail,
    );
    if (!programs.length) {
        fill(holder, emptyState('No programs', 'The executable has nothing to run.'));
        return {element};
    }
    let isFolded = true,
        chart = show(costliestProgram());

    /** @param {number} program */
    function show(program) {
        const made = new TimelineChart(program, isFolded, clamp(innerHeight - 400, 280, 640));
        const picker =
            programs.length > 1 &&
            dropdown('Program', indices(programs.length).map(programName), program, index =>
                navigate('timeline', {program: index}),
            );
        const scale =
            made.x.folds.length > 0 &&
            dropdown('Loops', ['Folded', 'To scale'], Number(!isFolded), index => {
                const {marked} = chart;
                isFolded = index === 0;
                (chart = show(program)).mark(marked);
            });
        fill(
            holder,
            card(
                make(
                    'span',
                    '',
                    userName(programName(program)),
                    make('small', '', formatCycles(programs[program].time.cycles)),
                ),
                make('div', 'controls', picker, scale),
                made.rows.length
                    ? made.plot.element
                    : emptyState(
                          'Nothing to draw',
                          'This program takes no cycles, or the profile had no room for it.',
                      ),
                programs[program].time.guessedFlow && note(GUESSED_FLOW),
            ),
        );
        return made;
    }

    return {
        element,
        select(choice) {
            const step = indexInto(choice.step, profile.steps);
            const candidates = [
                indexInto(choice.program, programs) ?? chart.program,
                ...indices(programs.length),
            ];
            const drawnIn = candidates.find(index => step === null || timelines[index].step.includes(step));
            if (drawnIn !== undefined && drawnIn !== chart.program) chart = show(drawnIn);
            chart.mark(choice);
            fill(
                detail,
                drawnIn === undefined &&
                    note(
                        'This step is not drawn: it is on a branch that was not taken, or the profile had no room.',
                    ),
                step !== null &&
                    stepCard(step, choice.tile ?? null, link('Show among the steps', 'program', {step})),
            );
        },
    };
}
