/* What the tests of the page share. Each is run as: node TEST CHROMIUM MAKE_PAGE */
'use strict';

const assert = require('assert');
const {execFileSync} = require('child_process');
const fs = require('fs');
const path = require('path');
const {Browser} = require('./browser.js');

const [chromium, makePage] = process.argv.slice(2);
const browser = new Browser(chromium);

const VIEW_NAMES = ['summary', 'program', 'timeline', 'memory', 'tensors', 'traffic', 'host'];

/** @param {string} kind one that make_page knows, or a profile */
function pageOf(kind) {
    const file = path.join(browser.folder, `${path.basename(kind)} é.html`);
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
async function pointInPlot(across, down, headroom = 0, plot = 0) {
    await browser.run(at => document.querySelectorAll('canvas')[at].scrollIntoView({block: 'center'}), plot);
    await browser.settle();
    return browser.run(
        (x, y, above, at) => {
            const box = document.querySelectorAll('canvas')[at].getBoundingClientRect(),
                {left, right, top, bottom} = PLOT_MARGIN;
            return {
                x: box.left + left + x * (box.width - left - right),
                y: box.top + top + above + y * (box.height - top - above - bottom),
            };
        },
        across,
        down,
        headroom,
        plot,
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

/** @param {Record<string, () => Promise<void>>} tests which run in order, in one browser */
async function runTests(tests) {
    try {
        await browser.start();
        for (const [name, test] of Object.entries(tests)) await runTest(name, test);
    } finally {
        await browser.close();
    }
}

/** @param {string} text of a page */
const assertSane = text => assert.doesNotMatch(text, /NaN|undefined|Infinity|\bnull\b|\[object/);

/** @param {string} name @param {() => Promise<void>} test */
async function runTest(name, test) {
    try {
        await test();
        assertSane(await browser.run(() => document.body.innerText));
        assert.deepStrictEqual(browser.problems, []);
        console.log(`ok: ${name}`);
    } catch (error) {
        console.log(`FAILED: ${name}\n${error.stack}\n${browser.problems.splice(0).join('\n')}`);
        process.exitCode = 1;
    }
}

module.exports = {
    VIEW_NAMES,
    assertColour,
    assertSane,
    assertShows,
    browser,
    click,
    pageOf,
    pointInPlot,
    runTests,
};
