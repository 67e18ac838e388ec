/* usage: node links_test.js CHROMIUM MAKE_PAGE
 * The address is all there is to a view: however one is reached, by a link, a control or Back, it must look as
 * it does when that address is loaded afresh. */
'use strict';

const assert = require('assert');
const {createHash} = require('crypto');
const path = require('path');
const rig = require('./rig.js');

const {VIEW_NAMES, assertSane, assertShows, browser, click, pageOf, pointInPlot, runTests} = rig;

const FORMAT_1 = path.join(__dirname, '../fixtures/profile-1.json');

const address = () => browser.run(() => location.hash);

/** All that a person could tell two pages apart by, but for where they are scrolled to. */
async function appearance() {
    const {pictures, ...rest} = await browser.run(() => {
        const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
        return {
            tab: document.querySelector('nav [aria-current="page"]').hash.split('&')[0],
            text: byId('view').innerText,
            links: all('a', link => link.hash),
            controls: all('main :is(input, select)', control => control.value),
            selected: all('tr.selected', row => row.innerText),
            pictures: all('canvas', canvas => canvas.toDataURL()),
        };
    });
    assertSane(rest.text);
    return {...rest, pictures: pictures.map(data => createHash('sha1').update(data).digest('hex'))};
}

/** Notes what each address looked like on the way, to compare with fresh loads at the end. */
class Journey {
    /** @param {string} file */
    constructor(file) {
        this.file = file;
        this.sightings = new Map();
    }

    /** @param {string} how it was reached */
    async note(how) {
        const at = await address();
        this.sightings.set(at, [...(this.sightings.get(at) ?? []), {how, seen: await appearance()}]);
    }

    /** @param {string} from where Back must lead @param {string} how that was left */
    async goBack(from, how) {
        await browser.back();
        assert.strictEqual(await address(), from);
        await this.note(`Back from ${how}`);
    }

    async compare() {
        for (const [at, sightings] of this.sightings) {
            await browser.open(this.file, at);
            const fresh = await appearance();
            assert.strictEqual(fresh.tab, at.split('&')[0]);
            for (const {how, seen} of sightings)
                assert.deepStrictEqual({at, how, ...seen}, {at, how, ...fresh});
        }
    }
}

/**
 * Links that lead to the same address from one page count as one.
 * @param {string} file @param {string[]} starts
 */
async function followEveryLink(file, starts) {
    const journey = new Journey(file);
    await browser.open(file);
    for (const start of starts) {
        await browser.go(start);
        for (const target of new Set((await appearance()).links)) {
            if (target === start) continue;
            await browser.run(
                hash => [...document.querySelectorAll('a')].find(link => link.hash === hash).click(),
                target,
            );
            await browser.settle();
            assert.strictEqual(await address(), target);
            await journey.note(`a link in ${start}`);
            await journey.goBack(start, target);
        }
    }
    await journey.compare();
}

runTests({
    async 'every link, and Back from it, shows what a fresh load does'() {
        const chosen = [
            '#program&step=2&tile=6',
            '#timeline&step=2&tile=6',
            '#memory&tile=6&variable=3',
            '#tensors&tile=6&variable=3',
            '#traffic&step=2&tile=6',
        ];
        await followEveryLink(pageOf('staged'), [...VIEW_NAMES.map(view => '#' + view), ...chosen]);
    },

    async 'so it does in a profile of format 1, with findings and host times'() {
        await followEveryLink(
            pageOf(FORMAT_1),
            VIEW_NAMES.map(view => '#' + view),
        );
        await browser.go('#traffic&step=0');
        await assertShows('main', 'no exchange of that step', 'Busiest sender');
    },

    async "each step's name leads to that step"() {
        await browser.open(pageOf('hostile'));
        for (const view of ['#summary', '#program', '#host']) {
            await browser.go(view);
            const links = await browser.run(() =>
                [...document.querySelectorAll('td[data-title="Step"] a, .tree a')].map(link => [
                    link.hash,
                    link.innerText,
                ]),
            );
            assert(links.length >= 2);
            for (const [target, name] of links) {
                assert.match(target, /^#program&step=\d+$/);
                await browser.go(target);
                await assertShows('tr.selected', name);
            }
        }
    },

    async 'what is picked in a chart or a dropdown reaches the address, and Back undoes it'() {
        const journey = new Journey(pageOf('staged'));
        for (const start of [
            '#summary',
            '#program&step=2',
            '#timeline',
            '#timeline&step=2',
            '#memory',
            '#tensors',
            '#traffic',
        ]) {
            await browser.open(journey.file, start);
            const [plots, dropdowns] = await browser.run(() =>
                ['canvas', 'label:not([hidden]) select'].map(
                    selector => document.querySelectorAll(selector).length,
                ),
            );
            let picks = 0;
            for (let plot = 0; plot < plots; plot++) {
                await click(await pointInPlot(7.5 / 16, 6.5 / 16, 0, plot));
                if ((await address()) === start) continue;
                picks++;
                await journey.goBack(start, `a click in chart ${plot}`);
            }
            assert(picks > 0, `nothing can be picked in ${start}`);
            for (let index = 0; index < dropdowns; index++) {
                const isFirst = await browser.run(at => {
                    window.dropdown = document.querySelectorAll('label:not([hidden]) select')[at];
                    window.dropdown.focus();
                    return window.dropdown.selectedIndex === 0;
                }, index);
                await browser.press(isFirst ? 'ArrowDown' : 'ArrowUp');
                const how = `dropdown ${index} of ${start}`;
                assert.notStrictEqual(await address(), start, how);
                assert(
                    await browser.run(() => document.activeElement === window.dropdown),
                    `${how} lost the focus`,
                );
                await journey.note(how);
                await journey.goBack(start, how);
            }
        }
        await journey.compare();
    },

    async "a tile that is picked in a step's chart goes along to every view"() {
        await browser.open(pageOf('staged'), '#program&step=2');
        await click(await pointInPlot(9.5 / 16, 0.5));
        assert.strictEqual(await address(), '#program&step=2&tile=9');
        const {links} = await appearance();
        assert.deepStrictEqual(
            links.filter(target => !target.includes('&tile=')),
            ['#summary'],
        );
        for (const key of ['3', '4', '5', '6', '7', '1', '2']) {
            await browser.press(key);
            assert.match(await address(), /&tile=9\b/);
        }
    },
});
