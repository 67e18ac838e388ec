/* usage: node page_test.js CHROMIUM MAKE_PAGE [--measure [PAGE]]
 * Uses reports as a person would. With --measure, it instead times each view of one. */
'use strict';

const assert = require('assert');
const {execFileSync} = require('child_process');
const fs = require('fs');
const path = require('path');
const {Browser} = require('./browser.js');

const [chromium, makePage, flag, page] = process.argv.slice(2);
const browser = new Browser(chromium);

const VIEW_NAMES = ['summary', 'program', 'timeline', 'memory', 'tensors', 'traffic', 'host'];
const GRID = '</script><script>alert(1)</script>';
const GHOSTS = '<!--<script> "é" \\ @PROFILE@';
const HUGE = '<svg onload=alert(3)>';
const SET = '<img src=x onerror=alert(2)>&amp;';

/** @param {string} kind */
function pageOf(kind) {
    const file = path.join(browser.folder, `${kind} é.html`);
    if (!fs.existsSync(file)) execFileSync(makePage, [kind, file], {stdio: 'pipe'});
    return file;
}

/** @param {string} selector @param {...string} expected */
async function assertShows(selector, ...expected) {
    const text = await browser.run(where => document.querySelector(where).innerText, selector);
    for (const words of expected) assert(text.includes(words), `${selector} lacks "${words}":\n${text}`);
}

/**
 * The point in the window that is some fraction of the way across and down a plot's area.
 * @param {number} across @param {number} down
 */
async function pointInPlot(across, down, headroom = 0) {
    await browser.run(() => document.querySelector('canvas').scrollIntoView({block: 'center'}));
    await browser.settle();
    return browser.run(
        (x, y, above) => {
            const box = document.querySelector('canvas').getBoundingClientRect(),
                {left, right, top, bottom} = PLOT_MARGIN;
            return {
                x: box.left + left + x * (box.width - left - right),
                y: box.top + top + above + y * (box.height - top - above - bottom),
            };
        },
        across,
        down,
        headroom,
    );
}

/** @param {{x: number, y: number}} point */
async function click(point) {
    await browser.mouse('Pressed', point);
    await browser.mouse('Released', point);
}

/** @param {{x: number, y: number}} point @param {string} colour */
async function assertColour(point, colour) {
    const [found, expected] = await browser.run(
        ({x, y}, name) => {
            const canvas = document.querySelector('canvas'),
                box = canvas.getBoundingClientRect();
            const copy = new OffscreenCanvas(1, 1).getContext('2d');
            copy.drawImage(canvas, Math.round(box.left - x), Math.round(box.top - y));
            return [new Int32Array(copy.getImageData(0, 0, 1, 1).data.buffer)[0], packedColour(name)];
        },
        point,
        colour,
    );
    assert.strictEqual(found, expected, `the pixel is not ${colour}`);
}

const picture = () => browser.run(() => document.querySelector('canvas').toDataURL());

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
        await assertColour(point, 'error');
    },

    async 'the traffic matrix has senders down and receivers across'() {
        await browser.go('#traffic');
        await assertColour(await pointInPlot(7.5 / 16, 8.5 / 16), 'page');
        await browser.mouse('Moved', await pointInPlot(8.5 / 16, 7.5 / 16));
        await assertShows('#tooltip', 'Tile 7 to 8', '64,000 B');
    },

    async 'tables filter and sort'() {
        await browser.go('#tensors');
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

async function main() {
    await browser.start();
    for (const [name, test] of Object.entries(flag === '--measure' ? {measure} : tests)) {
        try {
            await test();
            assert.doesNotMatch(
                await browser.run(() => document.body.innerText),
                /NaN|undefined|Infinity|\bnull\b|\[object/,
            );
            assert.deepStrictEqual(browser.problems, []);
            console.log(`ok: ${name}`);
        } catch (error) {
            console.log(`FAILED: ${name}\n${error.stack}\n${browser.problems.splice(0).join('\n')}`);
            process.exitCode = 1;
        }
    }
}

main().finally(() => browser.close());
