/* The first view: findings in words, and the few figures that frame them. */
'use strict';

/** @param {Finding} finding */
function evidenceLinks({kind, step, tile, variable}) {
    const isOfMemory = kind.includes('memory');
    return [
        isOfMemory && link(tile === null ? 'Memory' : `Memory of tile ${tile}`, 'memory', {tile, variable}),
        step !== null &&
            link(tile === null ? 'The step' : `The step, on tile ${tile}`, 'program', {step, tile}),
        step !== null && link('Timeline', 'timeline', {step, tile}),
        kind === 'exchange-hotspot' && link('Traffic', 'traffic', {step, tile}),
        variable !== null &&
            link(make('span', '', 'Mapping of ', userName(profile.variables[variable].name)), 'tensors', {
                variable,
                tile,
            }),
        step === null && !isOfMemory && kind !== 'failure' && link('Steps', 'program'),
    ];
}

/** @param {Finding} finding */
function findingElement(finding) {
    const severity = ['error', 'warning'].includes(finding.severity) ? finding.severity : 'note';
    return make(
        'article',
        `finding is-${severity}`,
        make(
            'div',
            'finding-head',
            make('span', 'badge', capitalise(severity)),
            finding.share > 0 && make('span', 'stake', `${formatPercent(finding.share)} of modelled cycles`),
        ),
        make('h4', '', finding.title),
        finding.detail && make('p', '', finding.detail),
        finding.advice && make('p', '', make('b', '', 'Try: '), finding.advice),
        make('div', 'links', ...evidenceLinks(finding)),
    );
}

function findingsCard() {
    const {findings} = profile,
        shownAtFirst = 4;
    const rest =
        findings.length > shownAtFirst &&
        make(
            'details',
            'more',
            make('summary', '', plural(findings.length - shownAtFirst, 'more finding')),
            ...findings.slice(shownAtFirst).map(findingElement),
        );
    const element = card(
        'Findings',
        findings.length > 1 && 'Most important first',
        !findings.length &&
            emptyState(
                'Nothing stands out',
                'Every tile fits its memory, and no step wastes a notable share of the modelled cycles.',
            ),
        ...findings.slice(0, shownAtFirst).map(findingElement),
        rest,
    );
    element.classList.add('findings');
    return element;
}

function modelCard() {
    const {time, target, memory} = profile,
        most = expand(memory.bytes)[memory.fullestTile];
    return card(
        'Time and memory',
        sourceBadge('modelled'),
        make(
            'div',
            'figures',
            figure(
                'Cycles',
                formatShort(time.cycles),
                `${formatModelTime(time.cycles)} at ${formatScaled(target.clockHz, 1000, [' Hz', ' kHz', ' MHz', ' GHz'])}`,
            ),
            figure(
                'Fullest tile',
                formatPercent(fractionOf(most, target.bytesPerTile)),
                link(`${formatBytes(most)} on tile ${memory.fullestTile}`, 'memory', {
                    tile: memory.fullestTile,
                }),
                memory.overfullTiles > 0,
            ),
        ),
        time.cycles > 0 &&
            make('div', 'stack tight', note('How the mean tile spends its cycles'), timeBreakdown(time)),
        !profile.counted && note('Nothing ran, so these are for one run of each program.'),
        time.guessedCompute && note('Some compute is guessed, for lack of a cycle estimate.'),
        time.guessedFlow && note(GUESSED_FLOW),
    );
}

function measuredCard() {
    const {host, programs, counted} = profile;
    return card(
        'Elapsed',
        sourceBadge('measured'),
        !counted
            ? note('Nothing ran, so nothing was measured.')
            : make(
                  'div',
                  'figures',
                  figure(
                      'In ' + plural(total(programs.map(program => program.runs)), 'run'),
                      formatDuration(host.elapsedNs),
                      link('Time by step', 'host'),
                  ),
                  figure('Threads', `${host.threads}`, `${profile.mode} mode`),
              ),
    );
}

function graphCard() {
    const {graph} = profile;
    return card(
        'Graph',
        null,
        facts([
            ['Variables', formatCount(graph.variables)],
            ['Compute sets', formatCount(graph.computeSets)],
            ['Vertices', `${formatCount(graph.vertices)}, with ${plural(graph.edges, 'edge')}`],
            ['Steps', `${formatCount(graph.steps)}, with ${plural(graph.exchanges, 'exchange')}`],
            ['Profiled by', `Abele ${profile.producer}`],
        ]),
    );
}

/** @param {TimelineChart} chart */
function timelineCard({program, rows, plot}) {
    return (
        rows.length > 0 &&
        card(
            make('span', '', 'What the tiles do', make('small', '', programName(program))),
            link('Timeline', 'timeline', {program}),
            plot.element,
        )
    );
}

/** @returns {View} */
function summaryView() {
    const {steps, coarsened} = profile,
        timeline = profile.programs.length > 0 ? new TimelineChart(mainProgram(), true, 170) : null,
        memory = memoryChart(96);
    const main = make(
        'div',
        'stack',
        findingsCard(),
        timeline && timelineCard(timeline),
        steps.length > 0 &&
            card('Costliest steps', link('All steps', 'program'), phaseBreakdown(), stepTable(true).element),
    );
    const side = make(
        'div',
        'stack',
        modelCard(),
        card('Memory on each tile', link('Memory', 'memory'), memory.element),
        measuredCard(),
        graphCard(),
        coarsened.length > 0 &&
            card('Left out, to keep this file small', null, ...coarsened.map(sentence => note(sentence))),
    );
    return {
        element: make('div', 'columns', main, side),
        select({tile = null}) {
            timeline?.mark({tile});
            memory.select(tile);
        },
    };
}
