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
        this.isFolded = isFolded;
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
                if (found)
                    navigate('timeline', {
                        program,
                        step: found.row.step,
                        tile: found.tile ?? undefined,
                        scale: isFolded ? null : 1,
                    });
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
        this.plot.returnHome();
        this.y.seek(choice.tile ?? null);
        if (
            ranges.length &&
            !this.plot.hasFocus &&
            !ranges.some(([from, to]) => to > x.from && from < x.to && to - from > x.span / 200)
        ) {
            const [from, to] = ranges[0];
            x.show(from - 4 * (to - from), to + 8 * (to - from));
        }
        this.marked = choice;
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
        /** @type {(TimelineRow|Fold|null)[]} */
        const topmost = new Array(x.pixels).fill(null);
        /** @param {TimelineRow|Fold} item @param {number} from @param {number} to */
        const cover = (item, from, to) =>
            topmost.fill(
                item,
                Math.max(0, Math.floor((from - x.from) * x.scale)),
                Math.max(0, Math.ceil((to - x.from) * x.scale)),
            );
        for (const fold of x.folds) cover(fold, fold.from, fold.to);
        for (const row of [...longestLast, ...this.rows.filter(({step}) => step === marked.step)]) {
            const [from, to] = [row.begin, row.end].map(cycle => x.placeOf(cycle));
            cover(row, from, to);
            drawBox(context, x, {
                from,
                to,
                top: PLOT_MARGIN.top,
                height: STEP_LANE.height,
                colour: activityOf(row.phase),
                label: '',
                isMarked: row.step === marked.step,
            });
        }
        this.labelLane(context, topmost);
    }

    /**
     * Steps overlap, since some tiles run ahead, so each is labelled only where nothing covers it.
     * @param {CanvasRenderingContext2D} context @param {(TimelineRow|Fold|null)[]} topmost at each pixel
     */
    labelLane(context, topmost) {
        const {firstPixel} = this.x,
            middle = PLOT_MARGIN.top + STEP_LANE.height / 2;
        for (let left = 0, right = 0; left < topmost.length; left = right) {
            const item = topmost[left];
            while (right < topmost.length && topmost[right] === item) right++;
            if (!item) continue;
            const text = 'step' in item ? stepName(profile.steps[item.step]) : foldLabel(item, right - left);
            context.fillStyle = colourOf('step' in item ? 'on-colour' : 'text');
            drawFittedText(context, text, firstPixel + left, firstPixel + right, middle);
        }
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

/**
 * The program that computes for longest, since one that only loads the data often takes more cycles. Without
 * any compute it is the costliest. One that never ran counts for half a run.
 */
function mainProgram() {
    const costs = profile.programs.map(({time, runs}, index) => {
        /* The mean over the tiles may round to nothing. */
        const computes = drawnRows(profile.timelines[index]).some(({phase}) => phase.kind === 'compute'),
            weight = Math.max(runs, 0.5);
        return {index, compute: weight * (time.compute + Number(computes)), cycles: weight * time.cycles};
    });
    return costs.sort((a, b) => b.compute - a.compute || b.cycles - a.cycles)[0]?.index ?? 0;
}

/**
 * The program that an address shows: the one that it names, or the main one, or else one that has its step.
 * @param {Choice} choice
 */
function programOf({program = null, step = null}) {
    const preferred = program ?? mainProgram();
    const drawnIn = [preferred, ...indices(profile.programs.length)].find(
        index => step === null || profile.timelines[index].step.includes(step),
    );
    return {program: drawnIn ?? preferred, isDrawn: drawnIn !== undefined};
}

/** @returns {View} */
function timelineView() {
    const {programs} = profile;
    const introduction =
        'One run of a program on every tile. Click the chart, then scroll to zoom and drag to pan.';
    if (!programs.length)
        return {
            element: viewElement(
                'Timeline',
                'modelled',
                introduction,
                emptyState('No programs', 'The executable has nothing to run.'),
            ),
        };
    const picker = new Dropdown('Program', program => amend({program, step: null, chart: null})),
        scale = new Dropdown('Loops', index => amend({scale: index || null})),
        entry = tileEntry();
    const title = make('span', ''),
        holder = make('div', 'stack tight'),
        missing = note(
            'This step is not drawn: it is on a branch that was not taken, or the profile had no room.',
        ),
        detail = make('div', '');
    /** @type {?TimelineChart} */
    let chart = null;
    /** @type {?StepCard} */
    let shown = null;

    /** @param {number} program @param {boolean} isFolded */
    function drawChart(program, isFolded) {
        const made = new TimelineChart(program, isFolded, clamp(innerHeight - 400, 280, 640)),
            {time} = programs[program];
        fill(title, userName(programName(program)), make('small', '', formatCycles(time.cycles)));
        picker.show(indices(programs.length).map(programName), program);
        scale.show(made.x.folds.length ? ['Folded', 'To scale'] : [], Number(!isFolded));
        fill(
            holder,
            made.rows.length
                ? made.plot.element
                : emptyState(
                      'Nothing to draw',
                      'This program takes no cycles, or the profile had no room for it.',
                  ),
            time.guessedFlow && note(GUESSED_FLOW),
        );
        return made;
    }

    return {
        element: viewElement(
            'Timeline',
            'modelled',
            introduction,
            card(title, controlRow(picker, scale, entry), holder),
            missing,
            detail,
        ),
        select(choice) {
            const {program, isDrawn} = programOf(choice),
                {step = null} = choice,
                isFolded = choice.scale !== 1;
            if (chart?.program !== program || chart.isFolded !== isFolded)
                chart = drawChart(program, isFolded);
            chart.mark(choice);
            entry.show(choice.tile);
            missing.hidden = isDrawn;
            if ((shown?.index ?? null) !== step) {
                shown =
                    step === null
                        ? null
                        : new StepCard(step, link('Show among the steps', 'program', {step}), false);
                fill(detail, shown?.element);
            }
            shown?.select(choice);
        },
    };
}
