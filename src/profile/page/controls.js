/* Controls that change the address. A view makes each once and then tells it what the address says, so that it
 * keeps the keyboard's focus. */
'use strict';

class Dropdown {
    /** @param {string} label @param {(index: number) => void} choose */
    constructor(label, choose) {
        this.select = make('select', '');
        this.select.onchange = () => choose(this.select.selectedIndex);
        this.element = make('label', '', label, this.select);
    }

    /**
     * It is hidden if there is nothing to choose between.
     * @param {string[]} options @param {number} chosen
     */
    show(options, chosen) {
        const present = this.select.options;
        if (present.length !== options.length || options.some((text, at) => text !== present[at].textContent))
            fill(this.select, ...options.map(text => make('option', '', text)));
        this.select.selectedIndex = chosen;
        this.element.hidden = options.length < 2;
    }
}

class Entry {
    /**
     * @param {string} label @param {string} placeholder
     * @param {(text: string) => string|void} accept acts on what was typed, or returns what is wrong with it
     */
    constructor(label, placeholder, accept) {
        this.input = Object.assign(make('input', ''), {placeholder, autocomplete: 'off', spellcheck: false});
        this.complaint = make('span', 'bad');
        this.complaint.setAttribute('role', 'alert');
        this.input.onchange = () => this.complain(accept(this.input.value.trim()) || '');
        this.element = make('span', 'entry', make('label', '', label, this.input), this.complaint);
    }

    /** @param {string} text */
    complain(text) {
        this.complaint.textContent = text;
        this.input.setAttribute('aria-invalid', `${text !== ''}`);
    }

    /** @param {string|number|null|undefined} value */
    show(value) {
        this.input.value = `${value ?? ''}`;
        this.complain('');
    }
}

/** @param {(tile: ?number) => void} choose which gets null when the entry is emptied */
function tileEntry(choose = tile => amend({tile})) {
    const last = profile.target.tiles - 1;
    const entry = new Entry('Tile', formatRange(0, last), text => {
        const tile = text ? Number(text) : null;
        if (entry.input.validity.badInput || !/^\d*$/.test(text) || (tile ?? 0) > last)
            return `Type a tile from 0 to ${last}.`;
        return choose(tile);
    });
    Object.assign(entry.input, {type: 'number', min: '0', max: `${last}`});
    return entry;
}

/** @param {...{element: HTMLElement}} controls */
const controlRow = (...controls) => make('div', 'controls', ...controls.map(({element}) => element));
