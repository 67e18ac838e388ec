/* usage: node page_test.js CHROMIUM MAKE_PAGE [--measure [PAGE]]
 * Uses reports as a person would. With --measure, it instead times each view of one. */
'use strict';

const assert = require('assert');
const fs = require('fs');
const rig = require('./rig.js');

const {VIEW_NAMES, assertColour, assertShows, browser, click, pageOf, pointInPlot, runTests} = rig;

const [flag, page] = process.argv.slice(4);

const GRID = '</script><script>alert(1)</script>';
const GHOSTS = '<!--<script> "é" \\ @PROFILE@';
const HUGE = '<svg onload=alert(3)>';
const SET = '<img src=x onerror=alert(2)>&amp;';

const picture = () => browser.run(() => document.querySelector('canvas').toDataURL());

/** Runs in the page. */
function layoutFaults() {
    const faults = [];
    if (document.documentElement.scrollWidth > innerWidth) faults.push('the page is too wide');
    if ([...document.querySelectorAll('.scroller')].some(table => table.scrollWidth > table.clientWidth))
        faults.push('a table is too wide');
    for (const name of document.querySelectorAll('td .name, .tree .name')) {
        const room = name.closest('td, .tree-label').clientWidth;
        if (room > 0 && room < 120) faults.push(`"${name.textContent}" has ${room} px`);
    }
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT),
        lines = [];
    for (const range = new Range(); walker.nextNode();) {
        const parent = walker.currentNode.parentElement;
        if (!parent.checkVisibility() || parent.closest('header, nav, .links .name')) continue;
        range.selectNode(walker.currentNode);
        for (const box of range.getClientRects()) lines.push({box, text: walker.currentNode.data});
    }
    for (const [index, {box, text}] of lines.entries())
        for (const other of lines.slice(0, index))
            if (
                Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left) > 2 &&
                Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top) > 4
            )
                faults.push(`"${text}" overprints "${other.text}"`);
    return faults;
}

const tests = {
    async 'every view shows its content, with names as text'() {
        const expected = {
            summary: ['Findings', HUGE, SET, 'tile 5', 'Modelled IPU', 'Measured on the host'],
            program: [SET, 'Fill<float>', 'repeat 1,000 times', ']]>-->', '16 copies'],
            timeline: ['Compute', 'Host IO', 'Sync and waiting', 'Folded'],
            memory: ['Tile 5', HUGE, GRID, GHOSTS, '680,000', '[20:24, 0:16]', 'over'],
            tensors: [GRID, GHOSTS, 'float[170000]'],
            traffic: ['Busiest pairs', '62.5 KiB'],
            host: [SET, 'Fill<float>', '<b>build</b>', '</title>', '<i>residual', '-0.25'],
        };
        await browser.open(pageOf('hostile'));
        for (const [index, view] of VIEW_NAMES.entries()) {
            await browser.press(`${index + 1}`);
            await assertShows('main', ...expected[view]);
            assert.strictEqual(
                await browser.run(() => document.querySelectorAll('img, svg, main script').length),
                0,
            );
        }
    },

    async 'lines of source are listed by their cycles'() {
        const rows = await browser.run(() => {
            profile.vertexTypes[0].lines = [
                {file: '', line: 0, cycles: 100},
                {file: '/codelets/<b>fill.cpp', line: 12, cycles: 300},
            ];
            const card = sourceLinesCard();
            profile.vertexTypes[0].lines = [];
            return [...card.querySelectorAll('tbody tr')].map(row => row.textContent);
        });
        assert.strictEqual(rows.length, 2);
        assert.match(rows[0], /^<b>fill\.cpp:12Fill<float>300.*75/);
        assert.match(rows[1], /^noneFill<float>100.*25/);
    },

    async 'each finding links to its evidence'() {
        await browser.go('#summary');
        const links = await browser.run(() =>
            [...document.querySelectorAll('.finding')].map(finding =>
                [...finding.querySelectorAll('a')].map(a => a.hash),
            ),
        );
        assert(links.length >= 2 && links.every(list => list.length > 0), JSON.stringify(links));
        assert(links.flat().some(hash => hash.startsWith('#memory&tile=5')));
        await browser.go(links.flat().find(hash => /^#program.*tile=3/.test(hash)));
        await assertShows('tr.selected', SET);
    },

    async 'the timeline shows who waits, and zooms and pans'() {
        await browser.go('#timeline');
        const whole = await picture();
        /* Late in the first run of the compute set, only the slow tile still works. */
        const across = await browser.run(() => {
            const axis = new FoldedAxis(profile.timelines[0], true);
            const row = drawnRows(profile.timelines[0]).find(({phase}) => phase.kind === 'compute');
            return axis.placeOf(0.2 * row.begin + 0.8 * row.end) / axis.high;
        });
        const slow = await pointInPlot(across, 3.5 / 16, 26),
            idle = await pointInPlot(across, 9.5 / 16, 26);
        await assertColour(slow, 'compute');
        await assertColour(idle, 'sync');
        await browser.mouse('Moved', idle);
        await assertShows('#tooltip', SET, 'Tile 9 (IPU 1)', 'Sync and waiting');

        await browser.run(() => document.querySelector('canvas').focus());
        const seen = [whole];
        for (const move of [
            () => browser.press('+'),
            () => browser.press('ArrowRight'),
            () => browser.press('PageUp'),
            () => browser.mouse('Wheel', {...slow, deltaX: 0, deltaY: -100}),
        ]) {
            await move();
            await browser.settle();
            seen.push(await picture());
            assert.strictEqual(new Set(seen).size, seen.length, `${move} changed nothing`);
        }
        await browser.press('0');
        assert((await picture()) === whole);
        await click(slow);
        await assertShows('main', 'Each run', 'Fill<float>');
    },

    async 'a line of the timeline that has several tiles lasts until the last of them ends'() {
        const band = await browser.run(() => {
            const starts = profile.series.push([1, 1, 5, 1, 70, 1, 900]) - 1,
                load = profile.series.push([1, 1, 40, 1, 30]) - 1;
            const {starts: first, ends} = new TimelinePainter([], null, cellAxis(16, '')).band({
                starts,
                phase: {load},
            });
            return [first[0], ends[0]];
        });
        assert.deepStrictEqual(band, [5, 100]);
    },

    async 'a click on a tile opens its memory'() {
        await browser.go('#memory');
        await click(await pointInPlot(9.5 / 16, 0.5));
        await assertShows('main', 'Allocations on tile 9', '[36:40, 0:16]', 'free');
    },

    async 'the picture of a tensor knows the tile of each element'() {
        await browser.go(
            '#tensors&variable=' +
                (await browser.run(name => profile.variables.findIndex(v => v.name === name), GRID)),
        );
        const point = await pointInPlot(2.5 / 16, 45.5 / 64);
        await browser.mouse('Moved', point);
        await assertShows('#tooltip', 'Element [45, 2]', 'Tile 11', '[44:48, 0:16]');
        await click(point);
        await browser.settle();
        await assertColour(await pointInPlot(8.5 / 16, 47.5 / 64), 'error');
        await assertShows('main', 'Element [45, 2] is on tile 11.');
    },

    async 'the traffic matrix has senders down and receivers across'() {
        await browser.go('#traffic');
        await assertColour(await pointInPlot(7.5 / 16, 8.5 / 16), 'page');
        await browser.mouse('Moved', await pointInPlot(8.5 / 16, 7.5 / 16));
        await assertShows('#tooltip', 'Tile 7 to 8', '64,000 B');
    },

    async 'tables filter and sort'() {
        await browser.open(pageOf('hostile'), '#tensors');
        const firstName = () => browser.run(() => document.querySelector('tbody td').innerText);
        assert.strictEqual(await firstName(), HUGE);
        await browser.run(() => document.querySelector('th:last-child button').click());
        assert.strictEqual(await firstName(), GHOSTS);
        await browser.run(() =>
            Object.assign(document.querySelector('.filter'), {value: 'ALERT(1)'}).dispatchEvent(
                new Event('input'),
            ),
        );
        assert.strictEqual(await firstName(), GRID);
    },

    async 'blocks give the elements that plain enumeration does'() {
        assert.strictEqual(
            await browser.run(() => {
                let seed = 1;
                const below = limit => (seed = (seed * 48271) % 2147483647) % limit;
                for (let round = 0; round < 2000; round++) {
                    const listed = [0, 500],
                        low = 400 + below(150),
                        high = low + below(150),
                        found = new Set();
                    let elements = [500];
                    for (let axes = below(4); axes > 0; axes--) {
                        const extent = 2 + below(4),
                            stride = below(41) - 20;
                        listed.push(extent, stride);
                        elements = elements.flatMap(element =>
                            indices(extent).map(index => element + index * stride),
                        );
                    }
                    eachRunOfBlock(readBlock(listed), low, high, (first, last) =>
                        indices(last - first + 1).forEach(index => found.add(first + index)),
                    );
                    if (
                        `${[...found].sort()}` !==
                        `${[...new Set(elements)].filter(element => element >= low && element <= high).sort()}`
                    )
                        return `${listed} from ${low} to ${high}`;
                }
                return 'agree';
            }),
            'agree',
        );
    },

    async 'a narrow dark window and a wild address do no harm'() {
        await browser.resize(380, 700);
        await browser.run(() => setTheme(false));
        await browser.press('t');
        assert.strictEqual(await browser.run(() => document.documentElement.dataset.theme), 'dark');
        for (const view of VIEW_NAMES) {
            await browser.go(`#${view}&step=99999&tile=99999&variable=99999&program=99999&x=<b>`);
            assert(
                await browser.run(() => document.documentElement.scrollWidth <= innerWidth),
                `${view} is too wide`,
            );
        }
        await browser.resize(1280, 900);
    },

    async 'the label of the limit stands clear of the bars that pass it'() {
        await browser.open(pageOf('hostile'), '#memory');
        const [background, surface] = await browser.run(() => {
            const values = new Float64Array(profile.target.tiles).fill(1000),
                limit = {value: 500, label: 'A tile has 500 B'};
            const {plot} = new TileChart({
                label: '',
                unit: 'bytes',
                layers: [{label: '', colour: 'copy', values}],
                limit,
            });
            byId('view').append(plot.element);
            plot.paint();
            const copy = new OffscreenCanvas(1, 1).getContext('2d');
            copy.drawImage(
                plot.canvas,
                20 - plot.x.firstPixel - plot.x.pixels,
                15 - Math.round(plot.y.pixelOf(500)),
            );
            plot.element.remove();
            return [new Int32Array(copy.getImageData(0, 0, 1, 1).data.buffer)[0], packedColour('surface')];
        });
        assert.strictEqual(background, surface);
    },

    async 'names have room and no text overprints, at any width'() {
        for (const width of [375, 780, 1400]) {
            await browser.resize(width, 800);
            for (const view of VIEW_NAMES) {
                await browser.go(`#${view}&step=1&tile=15`);
                assert.deepStrictEqual(await browser.run(layoutFaults), [], `in ${view} at ${width} px`);
            }
        }
        await browser.resize(1280, 900);
    },

    async 'the summary and the timeline open on the program that computes'() {
        await browser.open(pageOf('staged'));
        assert(await browser.run(() => profile.programs[0].time.cycles > profile.programs[1].time.cycles));
        await assertShows('main', 'What the tiles dosolve');
        await browser.go('#timeline');
        await assertShows('h3', 'solve');
    },

    async 'the parts of a tile add up to what it needs'() {
        await browser.go('#memory&tile=6');
        const rows = await browser.run(() =>
            [...document.querySelectorAll('.sum tr')].map(({cells}) => [
                cells[0].innerText,
                Number(cells[2].innerText.replace('−', '-').replace(/[, B]/g, '')),
            ]),
        );
        const {Needs: needs, ...parts} = Object.fromEntries(rows);
        assert(parts['Saved by sharing'] <= -20 * 30 * 4);
        assert(parts.Gaps > 0);
        assert.strictEqual(
            Object.values(parts).reduce((a, b) => a + b),
            needs,
        );
        await assertShows('main', `(${needs.toLocaleString('en-US')} B)`);
    },

    async 'the busiest tiles are named, in all traffic and in one exchange'() {
        await browser.go('#traffic');
        await assertShows('main', 'Busiest sender\nTile 6 (IPU 0): 5.31 KiB', 'Pairs of tiles\n18');
        const step = await browser.run(() => profile.steps.findIndex(({name}) => name.endsWith('the hub')));
        await browser.go(`#program&step=${step}`);
        const busiest = [
            'Busiest sender\nTile 10 (IPU 1): 2.34 KiB',
            'Busiest receiver\nTile 6 (IPU 0): 2.34 KiB',
        ];
        await assertShows('main', ...busiest);
        await browser.go(await browser.run(() => document.querySelector('main a[href^="#traffic"]').hash));
        await assertShows('main', 'One run of the exchange', 'Pairs of tiles\n1\n', ...busiest);
    },

    async 'an element or a tile can be typed in'() {
        const [element, tile] = ['.entry input:not([type])', '.entry input[type]'];
        await browser.go('#tensors');
        for (const text of ['[13, 4, 5]', '13 4 5', `${13 * 600 + 4 * 30 + 5}`]) {
            await browser.type(element, text);
            await assertShows('main', 'Element [13, 4, 5] is on tile 13.', 'holds [13, 0:20, 0:30]');
            await browser.type(tile, '2');
            await assertShows('main', 'Tile 2 (IPU 0) holds [2, 0:20, 0:30]');
        }
        for (const text of ['1, 20, 0', '1, 2', 'x', '-1']) {
            await browser.type(element, text);
            await assertShows('.entry', 'from [0, 0, 0] to [15, 19, 29]');
        }
        for (const view of ['program', 'timeline', 'memory', 'traffic']) {
            await browser.go('#' + view);
            await browser.type(tile, '16');
            await assertShows('.entry', 'from 0 to 15');
            await browser.type(tile, '12');
            assert.match(await browser.run(() => location.hash), /&tile=12$/);
            await browser.type(tile, '');
            assert.doesNotMatch(await browser.run(() => location.hash), /tile/);
        }
    },

    async 'an empty graph says what is missing'() {
        const expected = [
            'Nothing stands out',
            'No steps',
            'Nothing to draw',
            'Tile 0',
            'No variables',
            'No traffic',
            'Nothing ran',
        ];
        await browser.open(pageOf('empty'));
        for (const [index, view] of VIEW_NAMES.entries()) {
            await browser.go('#' + view);
            await assertShows('main', expected[index]);
        }
    },

    async 'the policy stops any other script'() {
        await browser.run(() => document.body.append(make('script', '', 'window.hasRun = true')));
        await browser.settle();
        assert.strictEqual(await browser.run(() => window.hasRun), undefined);
        assert.match(browser.problems.splice(0).join(), /Content.Security.Policy/);
    },
};

async function measure() {
    const file = page ?? pageOf('large');
    console.log(`${(fs.statSync(file).size / 1e6).toFixed(1)} MB`);
    const times = VIEW_NAMES.map(() => []);
    for (let round = 0; round < 5; round++) {
        await browser.open(pageOf('empty'));
        for (const [index, view] of VIEW_NAMES.entries()) {
            const start = Date.now();
            await (view === 'summary' ? browser.open(file) : browser.go('#' + view));
            times[index].push(Date.now() - start);
        }
    }
    VIEW_NAMES.forEach((view, index) =>
        console.log(`${view}: ${times[index].sort((a, b) => a - b).join(' ')} ms`),
    );
}

runTests(flag === '--measure' ? {measure} : tests);
