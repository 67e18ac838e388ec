/* What was measured on the host. No figure here comes from the IPU model. */
'use strict';

const ONLY_FAST_IS_TIMED = 'Compute sets, kernels and copies are timed only in fast mode.';

/**
 * @template {{hostNs: ?number}} Row
 * @param {string} title @param {Row[]} all @param {Column<Row>[]} leading columns @param {...Content} after
 */
function hostTimeCard(title, all, leading, ...after) {
    const rows = all.filter(row => row.hostNs !== null),
        whole = total(rows.map(row => row.hostNs ?? 0));
    /** @type {Column<Row>[]} */
    const columns = [
        ...leading,
        numberColumn('Time', row => row.hostNs ?? 0, formatDuration),
        numberColumn(
            'Share',
            row => fractionOf(row.hostNs ?? 0, whole),
            share => shareBar(share, 'measured'),
        ),
    ];
    return (
        rows.length > 0 &&
        new Table(rows, columns, {sortBy: columns.length - 1, pageSize: 8}).inCard(title, ...after)
    );
}

function hostTimeCards() {
    const steps = profile.steps.map((step, index) => ({...step, index}));
    const programs = profile.programs
        .map((program, index) => ({...program, index}))
        .filter(({runs}) => runs > 0);
    /** @type {Column<{runs: number, hostNs: ?number}>[]} */
    const perRun = [
        numberColumn('Runs', row => row.runs),
        numberColumn('Each', row => fractionOf(row.hostNs ?? 0, row.runs), formatDuration),
    ];
    return [
        hostTimeCard(
            'By step',
            steps,
            [
                nameColumn(
                    'Step',
                    step => stepName(step),
                    step => stepLink(step.index),
                ),
                {title: 'Kind', value: stepKind},
                ...perRun,
            ],
            note(
                'Summed over threads and replicas, so it can exceed the elapsed time.',
                profile.host.sampled && ' Some steps are scaled up from a sample of their runs.',
                profile.mode !== 'fast' && ' ' + ONLY_FAST_IS_TIMED,
            ),
        ) ||
            card(
                'By step',
                null,
                emptyState(
                    'No step was timed',
                    profile.mode === 'fast'
                        ? 'Set ABELE_PROFILE, or the engine option debug.instrument, before the engine is made.'
                        : ONLY_FAST_IS_TIMED,
                ),
            ),
        hostTimeCard('By vertex type', profile.vertexTypes, [
            nameColumn('Vertex type', type => type.name),
            numberColumn('Vertices', type => type.vertices),
        ]),
        programs.length > 1 &&
            hostTimeCard('By program', programs, [
                nameColumn('Program', program => programName(program.index)),
                ...perRun,
            ]),
    ];
}

/**
 * A lane for each span: threads follow one another, and a span lies below those that it is inside.
 * @param {Spans} spans
 */
function lanesOfSpans({thread, begin, end}) {
    const lanes = thread.map(() => 0),
        order = indices(thread.length);
    let firstLane = 0,
        laneCount = 0,
        current = NaN;
    /** @type {number[]} */
    let open = [];
    for (const span of order.sort(
        (a, b) => thread[a] - thread[b] || begin[a] - begin[b] || end[b] - end[a],
    )) {
        if (thread[span] !== current) [current, firstLane, open] = [thread[span], laneCount, []];
        while (open.length && open[open.length - 1] <= begin[span]) open.pop();
        lanes[span] = firstLane + open.length;
        laneCount = Math.max(laneCount, lanes[span] + 1);
        open.push(end[span]);
    }
    return lanes;
}

/** @param {Spans} spans */
function spanChart(spans) {
    const {channel, label, thread, begin, end} = spans,
        lanes = lanesOfSpans(spans),
        laneCount = 1 + largest(lanes);
    const x = new Axis(0, largest(end), {
        title: 'Milliseconds since the first event',
        leastSpan: 1000,
        format: time => `${time / 1e6}`,
    });
    const y = new Axis(0, laneCount, {title: 'Lane', leastSpan: 16});
    const kinds = [
        {label: 'The engine', colour: 'measured'},
        {label: 'Your tracepoints', colour: 'tracepoint'},
    ];
    y.show(0, 16);
    return new Plot({
        label: 'Spans of time on the host',
        x,
        y,
        hidesY: true,
        height: 24 * Math.min(laneCount, 16),
        legend: legend(channel.some(name => name !== 'abele') ? kinds : kinds.slice(0, 1)),
        draw: context =>
            lanes.forEach((lane, span) =>
                drawBox(context, x, {
                    from: begin[span],
                    to: end[span],
                    top: y.pixelOf(lane),
                    height: y.scale - 2,
                    colour: kinds[Number(channel[span] !== 'abele')].colour,
                    label: label[span],
                }),
            ),
        describe(across, down) {
            const span = lanes.findIndex(
                (lane, at) =>
                    lane === Math.floor(y.valueAt(down)) &&
                    x.pixelOf(begin[at]) <= across + 1 &&
                    x.pixelOf(end[at]) >= across - 1,
            );
            return span < 0
                ? null
                : tip(label[span], [
                      ['Channel', channel[span]],
                      ['Thread', `${thread[span]}`],
                      ['Starts at', formatDuration(begin[span])],
                      ['Takes', formatDuration(end[span] - begin[span])],
                  ]);
        },
    });
}

/** @typedef {{channel: string, label: string, values: number[]}} EventGroup */

/**
 * A table with a row for each channel and label.
 * @param {{channel: string[], label: string[]}} events @param {number[]} values one for each event
 * @param {Column<EventGroup>[]} trailing columns
 */
function eventTable({channel, label}, values, trailing) {
    /** @type {Map<string, EventGroup>} */
    const groups = new Map();
    values.forEach((value, event) => {
        const key = JSON.stringify([channel[event], label[event]]);
        const group = groups.get(key) ?? {
            channel: channel[event],
            label: label[event],
            values: /** @type {number[]} */ ([]),
        };
        group.values.push(value);
        groups.set(key, group);
    });
    /** @type {Column<EventGroup>[]} */
    const columns = [
        nameColumn('Label', group => group.label),
        nameColumn('Channel', group => group.channel),
        numberColumn('Count', group => group.values.length),
        ...trailing,
    ];
    return new Table([...groups.values()], columns, {sortBy: columns.length - 1, pageSize: 8});
}

function eventCards() {
    const {spans, values, omitted} = profile.host;
    const spanTable = eventTable(
        spans,
        spans.end.map((end, span) => end - spans.begin[span]),
        [
            numberColumn('Longest', group => largest(group.values), formatDuration),
            numberColumn('Time', group => total(group.values), formatDuration),
        ],
    );
    /** @param {number} value */
    const format = value => `${Number(Number(value).toPrecision(6))}`;
    const valueTable = eventTable(values, values.value, [
        numberColumn('Least', group => group.values.reduce((a, b) => Math.min(a, b)), format),
        numberColumn('Most', group => group.values.reduce((a, b) => Math.max(a, b)), format),
        numberColumn('Last', group => group.values[group.values.length - 1], format),
    ]);
    return [
        spans.end.length > 0 &&
            card(
                'Spans',
                spanTable.filter,
                spanChart(spans).element,
                spanTable.element,
                note('A short step has a span for only some of its runs, so its total is the one by step.'),
                omitted > 0 && note(`The profile leaves out ${plural(omitted, 'event')}.`),
            ),
        values.value.length > 0 && valueTable.inCard('Traced values'),
    ];
}

/** @returns {View} */
function hostView() {
    const {host, counted, mode} = profile;
    const introduction = 'Real time on the CPUs that ran the program. It says nothing about an IPU.';
    const totals = card(
        'All runs',
        null,
        make(
            'div',
            'figures',
            figure('Elapsed', formatDuration(host.elapsedNs)),
            figure('Runs', formatCount(total(profile.programs.map(program => program.runs)))),
            figure('Threads', `${host.threads}`),
        ),
        mode !== 'fast' &&
            note(`This run was in ${mode} mode, which is much slower than the usual fast one.`),
    );
    const timed = counted
        ? [totals, ...hostTimeCards()]
        : [
              emptyState(
                  'Nothing ran',
                  'Run the program with ABELE_PROFILE=DIR to measure its steps and vertex types.',
              ),
          ];
    return {element: viewElement('Host time', 'measured', introduction, ...timed, ...eventCards())};
}
