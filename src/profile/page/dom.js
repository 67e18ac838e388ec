/* The pieces that views are made of. Nothing in the page parses a string as HTML, so names stay text. */
'use strict';

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} classes @param {...Content} children
 */
function make(tag, classes, ...children) {
    const element = document.createElement(tag);
    if (classes) element.className = classes;
    return fill(element, ...children);
}

/**
 * Replaces the element's children.
 * @template {HTMLElement} T
 * @param {T} element @param {...Content} children
 */
function fill(element, ...children) {
    element.replaceChildren();
    for (const child of children) if (child) element.append(child);
    return element;
}

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * A name that the user chose, cut short or wrapped if there is no room.
 * @param {string} text
 */
const userName = text => Object.assign(make('span', 'name', text || '(unnamed)'), {title: text});

/** @param {string} text @param {() => void} action @param {string} [description] */
function button(text, action, description) {
    const element = Object.assign(make('button', '', text), {type: 'button', onclick: action});
    if (description) element.setAttribute('aria-label', (element.title = description));
    return element;
}

/** @param {Content} title @param {Content} aside beside the title @param {...Content} children */
function card(title, aside, ...children) {
    const head = make('div', 'card-head', make('h3', '', title), aside && make('div', 'aside', aside));
    return make('section', 'card', head, ...children);
}

/**
 * Says where figures come from.
 * @param {'modelled'|'measured'} source
 */
function sourceBadge(source) {
    return make('span', 'badge ' + source, source === 'modelled' ? 'Modelled IPU' : 'Measured on the host');
}

/**
 * @param {string} title @param {'modelled'|'measured'} source @param {string} introduction
 * @param {...Content} children
 */
function viewElement(title, source, introduction, ...children) {
    const head = make(
        'div',
        'view-head',
        make('h2', '', title),
        sourceBadge(source),
        make('p', '', introduction),
    );
    return make('div', 'stack', head, ...children);
}

/** @param {string} title @param {string} explanation */
const emptyState = (title, explanation) =>
    make('div', 'empty', make('strong', '', title), make('p', '', explanation));

/** @param {...Content} children */
const note = (...children) => make('p', 'note', ...children);

/** @param {string} label @param {Content} value @param {Content} [detail] @param {boolean} [isBad] */
function figure(label, value, detail, isBad) {
    return make(
        'div',
        isBad ? 'figure bad' : 'figure',
        make('span', '', label),
        make('strong', '', value),
        make('small', '', detail),
    );
}

/** @param {[string, Content][]} pairs of which those with no content are left out */
function facts(pairs) {
    const rows = pairs.filter(([, value]) => value);
    return make(
        'dl',
        'facts',
        ...rows.flatMap(([key, value]) => [make('dt', '', key), make('dd', '', value)]),
    );
}

/** @param {string} colour the name of one in theme.css */
function swatch(colour) {
    const element = make('i', 'swatch');
    element.style.background = `var(--${colour})`;
    return element;
}

/** @typedef {{label: string, colour: string, text?: string}} LegendEntry */

/** @param {LegendEntry[]} entries */
function legend(entries) {
    return make(
        'div',
        'legend',
        ...entries.map(({label, colour, text}) =>
            make('span', '', swatch(colour), label, text && make('b', '', text)),
        ),
    );
}

/** @param {number} fraction @param {string} colour */
function barPart(fraction, colour) {
    const element = swatch(colour);
    element.style.width = `${100 * clamp(fraction, 0, 1)}%`;
    return element;
}

/** @param {number} fraction @param {string} colour */
function shareBar(fraction, colour) {
    return make(
        'span',
        'share',
        make('span', 'bar', barPart(fraction, colour)),
        make('span', '', formatPercent(fraction)),
    );
}

/**
 * One bar divided among the parts, and its legend.
 * @param {(LegendEntry & {value: number})[]} parts
 */
function breakdown(parts) {
    const whole = total(parts.map(part => part.value));
    const shown = parts
        .filter(part => part.value > 0)
        .map(part => ({text: formatPercent(part.value / whole), ...part}));
    const pieces = shown.map(part =>
        Object.assign(barPart(part.value / whole, part.colour), {title: `${part.label}: ${part.text}`}),
    );
    return make('div', 'breakdown', make('div', 'bar', ...pieces), legend(shown));
}

/** @param {string} title @param {[string, Content][]} pairs */
const tip = (title, pairs) => make('div', '', make('strong', '', title), facts(pairs));

/** @param {?Node} content null to hide it @param {number} x @param {number} y in the window */
function showTooltip(content, x = 0, y = 0) {
    const tooltip = fill(byId('tooltip'), content);
    tooltip.hidden = !content;
    /** @param {number} at @param {number} size @param {number} room */
    const beside = (at, size, room) => `${Math.max(4, at + 14 + size > room ? at - 10 - size : at + 14)}px`;
    tooltip.style.left = beside(x, tooltip.offsetWidth, document.documentElement.clientWidth);
    tooltip.style.top = beside(y, tooltip.offsetHeight, innerHeight);
}

/**
 * Scrolls no further than it takes to show the element's beginning.
 * @param {Element} element
 */
function reveal(element) {
    const top = element.getBoundingClientRect().top;
    if (top < 0 || top > innerHeight - 160) element.scrollIntoView();
}
