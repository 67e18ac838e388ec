/* The program: its steps by cost, its tree of loops and branches, and its vertex types. */
'use strict';

/** @param {Content} label @param {number} runs @param {number} cycles in all of them @param {string} colour */
function treeRow(label, runs, cycles, colour) {
    return make(
        'div',
        'tree-row',
        make('span', 'tree-label', label),
        make('span', 'number runs', plural(runs, 'run')),
        make('span', 'number', `${formatShort(cycles)} cycles`),
        shareBar(Math.min(1, fractionOf(cycles, allCycles)), colour),
    );
}

/** @param {ProgramNode} parent @param {number} child */
function branchRole({kind}, child) {
    const roles = kind === 'while' ? ['condition', 'body'] : kind === 'if' ? ['then', 'otherwise'] : [];
    return kind === 'switch' ? (child ? `case ${child}` : 'otherwise') : (roles[child] ?? '');
}

/**
 * Appends some of the items, and a button for the rest.
 * @param {HTMLElement} list @param {(() => Node)[]} items
 */
function appendGradually(list, items, count = 12) {
    list.append(...items.slice(0, count).map(item => item()));
    if (items.length <= count) return;
    const more = button(`Show more (${formatCount(items.length - count)} left)`, () => {
        more.remove();
        appendGradually(list, items.slice(count), Math.min(4 * count, 1000));
    });
    list.append(more);
}

/**
 * What is inside a node is made when it is first opened, since shared nodes can make the tree enormous.
 * @param {number} index @param {string} role @param {{count: number}} toOpen how many more start open
 * @returns {HTMLElement}
 */
function treeNode(index, role, toOpen) {
    const node = profile.nodes[index],
        list = make('div', 'tree-children');
    const kind = node.kind === 'repeat' ? `repeat ${formatCount(node.repeats)} times` : node.kind;
    const label = make(
        'span',
        '',
        role && make('b', '', role + ' '),
        kind,
        ' ',
        node.name && userName(node.name),
    );
    const element = make(
        'details',
        '',
        make('summary', '', treeRow(label, node.runs, node.cycles * node.runs, 'faint')),
        list,
    );
    function open() {
        const steps = node.steps.map(
            at => () =>
                treeRow(
                    stepLink(at),
                    profile.steps[at].runs,
                    stepCycles(profile.steps[at]),
                    mainActivity(profile.steps[at]),
                ),
        );
        const children = node.children.flatMap((child, place) =>
            child === null ? [] : [() => treeNode(child, branchRole(node, place), toOpen)],
        );
        const omitted = node.omitted
            ? [() => note(`${formatCount(node.omitted)} more are left out of the profile.`)]
            : [];
        appendGradually(list, [...steps, ...children, ...omitted]);
    }
    element.open = toOpen.count-- > 0;
    if (element.open) open();
    else element.addEventListener('toggle', open, {once: true});
    return element;
}

function structureCard() {
    const tree = make('div', 'tree'),
        toOpen = {count: 6};
    appendGradually(
        tree,
        profile.programs.map(
            ({node}, index) =>
                () =>
                    node === null
                        ? note(`${programName(index)} does nothing.`)
                        : treeNode(node, programName(index), toOpen),
        ),
    );
    return card('Structure', 'A part that is used twice counts both uses', tree);
}

/** @param {VertexType} type */
function basisOf(type) {
    const basis = type.basis ?? (type.guessed ? 'sizes' : 'estimate');
    return type.guessed ? `${basis}, guessed` : basis;
}

function sourceLinesCard() {
    const rows = profile.vertexTypes.flatMap(type => (type.lines ?? []).map(line => ({type, ...line})));
    const whole = total(rows.map(row => row.cycles));
    /** @type {Column<typeof rows[number]>[]} */
    const columns = [
        nameColumn('Line', row => (row.line ? `${row.file.split('/').pop()}:${row.line}` : 'none')),
        nameColumn('Vertex type', row => row.type.name),
        numberColumn('Worker cycles', row => row.cycles),
        numberColumn(
            'Share',
            row => fractionOf(row.cycles, whole),
            share => shareBar(share, 'compute'),
        ),
    ];
    return rows.length > 0 && new Table(rows, columns, {sortBy: 3}).inCard('Source lines');
}

function vertexTypesCard() {
    const whole = total(profile.vertexTypes.map(type => type.cycles));
    /** @type {Column<VertexType>[]} */
    const columns = [
        nameColumn('Vertex type', type => type.name),
        {title: 'Cycles from', value: basisOf},
        numberColumn('Vertices', type => type.vertices),
        numberColumn('State', type => type.stateBytes, formatBytes),
        numberColumn('Worker cycles', type => type.cycles),
        numberColumn(
            'Share',
            type => fractionOf(type.cycles, whole),
            share => shareBar(share, 'compute'),
        ),
    ];
    return new Table(profile.vertexTypes, columns, {sortBy: 5}).inCard('Vertex types');
}

/** @returns {View} */
function programView() {
    const introduction =
        'Where the cycles go. A step is a compute set, a kernel, a transfer, or copies that share one exchange.';
    if (!profile.steps.length)
        return {
            element: viewElement(
                'Steps',
                'modelled',
                introduction,
                emptyState('No steps', 'The programs do nothing on the IPU.'),
            ),
        };
    const table = stepTable(false),
        detail = make('div', ''),
        costliest = table.matchingRows()[0];
    /** @type {?StepCard} */
    let shown = null;
    return {
        element: viewElement(
            'Steps',
            'modelled',
            introduction,
            card('By cost', table.filter, phaseBreakdown(), table.element),
            detail,
            structureCard(),
            profile.vertexTypes.length > 0 && vertexTypesCard(),
            sourceLinesCard(),
        ),
        select(choice) {
            const step = choice.step ?? costliest;
            table.select(index => index === step);
            if (shown?.index !== step) {
                shown = new StepCard(step, link('Show in the timeline', 'timeline', {step}), true);
                fill(detail, shown.element);
            }
            const isInUse = detail.contains(document.activeElement);
            shown.select(choice);
            if (choice.step === step && !isInUse) reveal(detail);
        },
    };
}
