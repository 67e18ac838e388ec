/* Steps, as several views show them: in a table, and one at a time. */
'use strict';

/** @param {number} index @param {string} view */
const stepLink = (index, view = 'program') =>
    link(userName(stepName(profile.steps[index])), view, {step: index});

/** @param {Step} step */
const stepKind = step => (step.merged > 1 ? `${formatCount(step.merged)} copies` : step.kind);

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

/** @param {Phase[]} phases */
function phaseTable(phases) {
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
                    ACTIVITIES[activityOf(phase)],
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
    return new Table(phases, columns).element;
}

/**
 * A chart of whichever of the step's series is chosen.
 * @param {Phase[]} phases @param {?number} tile
 */
function phaseCharts(phases, tile) {
    const choices = phases.flatMap(phase => {
        const colour = activityOf(phase);
        /** @type {[string, ?Series, 'cycles'|'bytes'][]} */
        const all = [
            ['cycles', phase.load, 'cycles'],
            ['bytes sent', phase.sent, 'bytes'],
            ['bytes received', phase.received, 'bytes'],
        ];
        return all.flatMap(([what, series, unit]) =>
            series === null ? [] : [{label: `${ACTIVITIES[colour]}: ${what}`, colour, series, unit, phase}],
        );
    });
    const holder = make('div', '');
    /** @param {number} index */
    function show(index) {
        const {label, colour, series, unit} = choices[index],
            grain = profile.series[series][0];
        /** @type {TileChart} */
        const chart = new TileChart({
            label,
            unit,
            layers: [{label, colour, values: expand(series)}],
            pick: picked => chart.select(picked),
        });
        chart.select(tile);
        fill(
            holder,
            chart.element,
            grain > 1 && note(`Each group of ${grain} tiles shows its largest value.`),
        );
    }
    const longest = choices.reduce(
        (best, {phase}, index) => (phase.cycles > choices[best].phase.cycles ? index : best),
        0,
    );
    show(longest);
    return make(
        'div',
        'stack tight',
        choices.length > 1 &&
            dropdown(
                'For each tile',
                choices.map(({label}) => label),
                longest,
                show,
            ),
        holder,
    );
}

/** @param {number} index @param {?number} tile to mark @param {Content} aside */
function stepCard(index, tile, aside) {
    const step = profile.steps[index];
    const types = step.vertexTypes.map(type => profile.vertexTypes[type].name).join(', ');
    return card(
        userName(stepName(step)),
        aside,
        facts([
            ['Kind', step.merged > 1 ? `${formatCount(step.merged)} copies, merged` : step.kind],
            ['Each run', formatCycles(step.cycles)],
            [plural(step.runs, 'run'), step.runs !== 1 && formatCycles(stepCycles(step))],
            ['Vertex types', types],
            ['Why it ends here', step.split],
        ]),
        step.phases.length > 0 && phaseTable(step.phases),
        step.phases.length > 0 && phaseCharts(step.phases, tile),
    );
}
