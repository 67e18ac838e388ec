/* The address names the view and all that is chosen in it, as in #memory&tile=17. Views show what it says and
 * change it to choose something else, so links and the browser's Back button need nothing more. */
'use strict';

/**
 * All that an address can choose, in the order in which it is written.
 * @type {(keyof Choice)[]}
 */
const CHOICE_KEYS = ['program', 'step', 'phase', 'tile', 'variable', 'element', 'chart', 'arrange', 'scale'];

/**
 * What a link to a view takes along from the present address, besides the tile, which every link does.
 * @type {Record<string, (keyof Choice)[]|undefined>}
 */
const CARRIED = {program: ['step'], timeline: ['step'], memory: ['variable'], tensors: ['variable']};

/** What the profile does not have is left out. */
function readAddress() {
    const [view, ...parts] = location.hash.slice(1).split('&');
    /** @type {Choice} */
    const choice = {};
    /** @type {Choice} */
    const counts = {
        program: profile.programs.length,
        step: profile.steps.length,
        tile: profile.target.tiles,
        variable: profile.variables.length,
    };
    for (const part of parts) {
        const [, name, digits] = part.match(/^(\w+)=(\d+)$/) ?? [],
            key = CHOICE_KEYS.find(known => known === name);
        if (key && Number(digits) < (counts[key] ?? Infinity)) choice[key] = Number(digits);
    }
    return {view, choice};
}

/** @param {string} view @param {Choice} choice in which null drops what would be carried along */
function addressOf(view, choice = {}) {
    const present = readAddress().choice,
        carried = ['tile', ...(CARRIED[view] ?? [])];
    const parts = CHOICE_KEYS.flatMap(key => {
        const value = choice[key] === undefined && carried.includes(key) ? present[key] : choice[key];
        return typeof value === 'number' ? [`${key}=${value}`] : [];
    });
    return ['#' + view, ...parts].join('&');
}

/** @param {string} view @param {Choice} choice */
function navigate(view, choice) {
    location.hash = addressOf(view, choice);
}

/**
 * Stays in the view, and keeps the rest of what is chosen there.
 * @param {Choice} changes
 */
function amend(changes) {
    const {view, choice} = readAddress();
    navigate(view, {...choice, ...changes});
}

/** @type {WeakMap<HTMLAnchorElement, () => string>} */
const linkAddresses = new WeakMap();

/** @param {Content} text @param {string} view @param {Choice} [choice] */
function link(text, view, choice) {
    const element = Object.assign(make('a', '', text), {href: addressOf(view, choice)});
    linkAddresses.set(element, () => addressOf(view, choice));
    return element;
}

/** Links outlast the address that they were made under. */
function refreshLinks() {
    for (const element of document.querySelectorAll('a')) {
        const address = linkAddresses.get(element);
        if (address) element.href = address();
    }
}
