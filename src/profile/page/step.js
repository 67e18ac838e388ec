/* Steps, as several views show them: in a table, and one at a time. */
'use strict';

/** @param {number} step */
const stepLink = step => link(userName(stepName(profile.steps[step])), 'program', {step});

/** @param {Step} step */
const stepKind = step => (step.merged > 1 ? `${formatCount(step.merged)} copies` : step.kind);

/**
 * What a phase does, and which one of that sort it is if its step has several.
 * @param {Step} step @param {Phase} phase
 */
function phaseName({phases}, phase) {
    const alike = phases.filter(other => activityOf(other) === activityOf(phase));
    return ACTIVITIES[activityOf(phase)] + (alike.length > 1 ? ` ${alike.indexOf(phase) + 1}` : '');
}

/** The cycles of all steps by kind of phase, each as long as on its slowest tile. */
function phaseBreakdown() {
    const parts = ALL_ACTIVITIES.map(colour => ({
        label: colour === 'sync' ? 'Sync' : ACTIVITIES[colour],
        colour,
        value: 0,
    }));
    for (const {phases, runs} of profile.steps)
        for (const phase of phases) {
            parts[ALL_ACTIVITIES.indexOf(activityOf(phase))].value += runs * phase.cycles;
            parts[ALL_ACTIVITIES.indexOf('sync')].value += runs * phase.syncCycles;
        }
    return make(
        'div',
        'stack tight',
        note('All steps together, each phase as long as on its slowest tile'),
        breakdown(parts),
    );
}

/** @param {boolean} isBrief */
function stepTable(isBrief) {
    const {steps} = profile;
    /** @type {Column<number>[]} */
    const columns = [
        nameColumn('Step', index => stepName(steps[index]), stepLink),
        {title: 'Kind', value: index => stepKind(steps[index])},
        numberColumn('Runs', index => steps[index].runs),
        numberColumn('Cycles each', index => steps[index].cycles),
        {
            title: 'Share of cycles',
            value: index => stepCycles(steps[index]),
            cell: (index, cycles) => shareBar(fractionOf(cycles, allCycles), mainActivity(steps[index])),
            classes: 'number',
        },
    ];
    return new Table(indices(steps.length), columns, {sortBy: 4, pageSize: isBrief ? 6 : 8, isBrief});
}

/** @param {number} index of the step */
function phaseTable(index) {
    const step = profile.steps[index];
    /** @type {Column<Phase>[]} */
    const columns = [
        nameColumn(
            'Phase',
            phase => phase.kind,
            phase =>
                make(
                    'span',
                    '',
                    swatch(activityOf(phase)),
                    typeof phase.exchange === 'number'
                        ? link(phaseName(step, phase), 'traffic', {
                              step: index,
                              phase: step.phases.indexOf(phase),
                          })
                        : phaseName(step, phase),
                    phase.guessed && ' (guessed)',
                ),
        ),
        numberColumn('Tiles', phase => phase.tiles),
        numberColumn(
            'Data',
            phase => phase.bytes,
            bytes => (bytes ? formatBytes(bytes) : '–'),
        ),
        numberColumn('Sync cycles', phase => phase.syncCycles),
        numberColumn('Mean cycles', phase => phase.meanCycles),
        numberColumn('Slowest tile', phase => phase.cycles),
    ];
    return new Table(step.phases, columns).element;
}

/**
 * Each of a step's series.
 * @param {Step} step
 */
function seriesOf(step) {
    return step.phases.flatMap(phase => {
        /** @type {[string, string, ?Series, 'cycles'|'bytes'][]} */
        const all = [
            ['cycles', 'Slowest tile', phase.load, 'cycles'],
            ['bytes sent', 'Busiest sender', phase.sent, 'bytes'],
            ['bytes received', 'Busiest receiver', phase.received, 'bytes'],
        ];
        return all.flatMap(([what, peak, series, unit]) =>
            series === null ? [] : [{label: `${phaseName(step, phase)}: ${what}`, peak, series, unit, phase}],
        );
    });
}

/**
 * The first tile or group of tiles that has the largest value, as a link that selects it.
 * @param {Float64Array} values @param {number} grain @param {(value: number) => string} format
 * @param {(text: string, tile: number) => Node} linkTo
 */
function peakOf(values, grain, format, linkTo) {
    const most = largest(values),
        tile = values.indexOf(most);
    const ties = grain > 1 ? 0 : values.filter(value => value === most).length - 1;
    return (
        most > 0 &&
        make(
            'span',
            '',
            linkTo(grain > 1 ? `Tiles ${tileGroup(tile, grain)}` : tileName(tile), tile),
            `: ${format(most)}`,
            ties > 0 && `, tied with ${plural(ties, 'other')}`,
        )
    );
}

/** One step, with a chart of whichever of its series the address chooses. */
class StepCard {
    /** @param {number} index @param {Content} aside @param {boolean} hasTileEntry */
    constructor(index, aside, hasTileEntry) {
        const step = profile.steps[index];
        const types = step.vertexTypes.map(type => profile.vertexTypes[type].name).join(', ');
        this.index = index;
        this.series = seriesOf(step);
        this.picker = new Dropdown('For each tile', chart => amend({step: index, chart}));
        this.entry = tileEntry(tile => amend({step: index, tile}));
        this.entry.element.hidden = !hasTileEntry;
        this.holder = make('div', '');
        this.figures = make('div', '');
        /** @type {?{chosen: number, chart: TileChart}} */
        this.shown = null;
        this.element = card(
            userName(stepName(step)),
            aside,
            facts([
                ['Kind', step.merged > 1 ? `${formatCount(step.merged)} copies, merged` : step.kind],
                ['Each run', formatCycles(step.cycles)],
                [plural(step.runs, 'run'), step.runs !== 1 && formatCycles(stepCycles(step))],
                ['Vertex types', types],
                ['Why it ends here', step.split],
            ]),
            step.phases.length > 0 && phaseTable(index),
            step.phases.length > 0 &&
                make('div', 'stack tight', controlRow(this.picker, this.entry), this.holder, this.figures),
        );
    }

    /** @param {Choice} choice */
    select(choice) {
        const {series} = this,
            tile = choice.tile ?? null;
        if (!series.length) return;
        const cycles = series.map(({phase}) => phase.cycles);
        const chosen = indexInto(choice.chart, series) ?? cycles.indexOf(largest(cycles));
        if (this.shown?.chosen !== chosen) this.shown = {chosen, chart: this.drawChart(chosen)};
        this.shown.chart.select(tile);
        this.picker.show(
            series.map(({label}) => label),
            chosen,
        );
        this.entry.show(tile);
        fill(this.figures, this.phaseFacts(chosen, choice));
    }

    /** @param {number} chosen */
    drawChart(chosen) {
        const {label, phase, series, unit} = this.series[chosen],
            grain = profile.series[series][0];
        const chart = new TileChart({
            label,
            unit,
            layers: [{label, colour: activityOf(phase), values: expand(series)}],
            pick: tile => amend({step: this.index, tile}),
        });
        fill(
            this.holder,
            chart.element,
            grain > 1 && note(`Each group of ${grain} tiles shows its largest value.`),
        );
        return chart;
    }

    /**
     * The tiles that stand out in the charted phase, and the selected one.
     * @param {number} chosen @param {Choice} choice
     */
    phaseFacts(chosen, choice) {
        const {view} = readAddress(),
            {tile = null} = choice;
        const shown = this.series
            .filter(({phase}) => phase === this.series[chosen].phase)
            .map(one => ({
                ...one,
                values: expand(one.series),
                format: one.unit === 'bytes' ? formatBytes : formatCycles,
            }));
        /** @type {[string, Content][]} */
        const pairs = shown.map(({peak, series, values, format}) => [
            peak,
            peakOf(values, profile.series[series][0], format, (text, at) =>
                link(text, view, {...choice, step: this.index, tile: at}),
            ),
        ]);
        if (tile !== null) {
            const [cycles, sent, received] = shown.map(({values, format}) => format(values[tile]));
            pairs.push([
                tileName(tile),
                cycles + (sent && received ? `; sends ${sent} and receives ${received}` : ''),
            ]);
        }
        return facts(pairs);
    }
}
