/* Drawing on a canvas in the colours of theme.css. */
'use strict';

/** @type {Map<string, string>} */
const knownColours = new Map();

/** @param {string} name @returns {string} as #rrggbb */
function colourOf(name) {
    const key = `${document.documentElement.dataset.theme} ${name}`;
    const colour =
        knownColours.get(key) ??
        getComputedStyle(document.documentElement)
            .getPropertyValue('--' + name)
            .trim();
    knownColours.set(key, colour);
    return colour;
}

/**
 * A colour as a Raster holds it: red in the lowest byte.
 * @param {string} name
 */
function packedColour(name) {
    const rgb = parseInt(colourOf(name).slice(1), 16);
    return 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

/** @param {number} from @param {number} to packed colours @param {number} fraction of the way */
function mixColours(from, to, fraction) {
    const share = Math.round(256 * fraction),
        rest = 256 - share;
    const redAndBlue = (((from & 0xff00ff) * rest + (to & 0xff00ff) * share) >>> 8) & 0xff00ff;
    return 0xff000000 | redAndBlue | ((((from & 0xff00) * rest + (to & 0xff00) * share) >>> 8) & 0xff00);
}

/** @param {string} ramp @returns {string[]} the names of its colours */
const rampStops = ramp => indices(5).map(stop => `${ramp}-${stop}`);

/** @param {string} ramp @returns {(fraction: number) => number} */
function colourRamp(ramp) {
    const stops = rampStops(ramp).map(packedColour);
    return fraction => {
        const position = clamp(fraction, 0, 1) * (stops.length - 1),
            stop = Math.min(Math.floor(position), stops.length - 2);
        return mixColours(stops[stop], stops[stop + 1], position - stop);
    };
}

/** @param {string} ramp @param {string} low @param {string} high */
function rampLegend(ramp, low, high) {
    const strip = make('i', 'swatch ramp');
    strip.style.background = `linear-gradient(to right, ${rampStops(ramp)
        .map(stop => `var(--${stop})`)
        .join()})`;
    return make('div', 'legend', make('span', '', low, strip, high));
}

/** Pixels that cover a plot's area, for pictures with far more items than pixels. They start transparent. */
class Raster {
    /** @param {Axis} x @param {Axis} y */
    constructor(x, y) {
        this.left = x.firstPixel;
        this.top = y.firstPixel;
        this.width = x.pixels;
        this.height = y.pixels;
        this.pixels = new Uint32Array(this.width * this.height);
    }

    /** @param {CanvasRenderingContext2D} context */
    drawOn(context) {
        const image = new ImageData(new Uint8ClampedArray(this.pixels.buffer), this.width, this.height);
        const copy = Object.assign(make('canvas', ''), {width: this.width, height: this.height});
        copy.getContext('2d')?.putImageData(image, 0, 0);
        context.imageSmoothingEnabled = false;
        context.drawImage(copy, this.left, this.top);
    }
}

/**
 * Writes as much of the text as fits.
 * @param {CanvasRenderingContext2D} context @param {string} text
 * @param {number} left @param {number} right @param {number} middle
 */
function drawFittedText(context, text, left, right, middle) {
    const room = right - left - 8,
        needed = room < 24 ? Infinity : context.measureText(text).width;
    const kept = Math.floor((text.length * room) / needed) - 2;
    context.textAlign = 'left';
    if (needed <= room || kept >= 3)
        context.fillText(needed <= room ? text : text.slice(0, kept) + '…', left + 4, middle, room);
}

/**
 * A labelled box over a range of the x axis, at least a pixel wide.
 * @param {CanvasRenderingContext2D} context @param {Axis} x
 * @param {{from: number, to: number, top: number, height: number, colour: string, label: string,
 *     isMarked?: boolean}} box
 */
function drawBox(context, x, {from, to, top, height, colour, label, isMarked}) {
    if (to < x.from || from > x.to) return;
    const left = Math.floor(x.pixelOf(Math.max(from, x.from))),
        right = Math.ceil(x.pixelOf(Math.min(to, x.to)));
    const width = Math.max(1, right - left);
    context.fillStyle = colourOf(colour);
    context.fillRect(left, top, width, height);
    context.fillStyle = colourOf('surface');
    if (width > 6) [left, right - 1].forEach(edge => context.fillRect(edge, top, 1, height));
    context.fillStyle = colourOf('on-colour');
    if (height >= 12) drawFittedText(context, label, left, right, top + height / 2);
    if (isMarked) {
        context.strokeStyle = colourOf('text');
        context.lineWidth = 2;
        context.strokeRect(left + 1, top + 1, Math.max(0, width - 2), height - 2);
    }
}

/**
 * Text for a plot to draw over everything else. Each place is one where it may stand, the best first: it
 * begins there, or ends there if `isBefore`.
 * @typedef {{text: string, colour: string, places: {across: number, down: number, isBefore: boolean}[]}} Label
 */

/**
 * Each gets a plain background, and the first of its places that is in view and free.
 * @param {CanvasRenderingContext2D} context @param {Axis} x @param {Label[]} labels
 */
function drawLabels(context, x, labels) {
    const height = 14,
        padding = 3;
    /** @type {{left: number, right: number, down: number}[]} */
    const taken = [];
    context.textAlign = 'left';
    for (const {text, colour, places} of labels) {
        const width = Math.ceil(context.measureText(text).width) + 2 * padding;
        const box = places
            .map(({across, down, isBefore}) => ({
                left: isBefore ? across - width : across,
                right: isBefore ? across : across + width,
                down,
            }))
            .find(
                ({left, right, down}) =>
                    left >= x.firstPixel &&
                    right <= x.firstPixel + x.pixels &&
                    taken.every(
                        other =>
                            other.right <= left ||
                            other.left >= right ||
                            Math.abs(other.down - down) >= height,
                    ),
            );
        if (!box) continue;
        taken.push(box);
        context.fillStyle = colourOf('surface');
        context.fillRect(box.left, box.down - height / 2, width, height);
        context.fillStyle = colourOf(colour);
        context.fillText(text, box.left + padding, box.down);
    }
}

/**
 * A line across the plot at a value of one axis.
 * @param {CanvasRenderingContext2D} context @param {Plot} plot @param {Axis} axis
 * @param {number} value @param {string} colour @param {string} [text] to stand beside it
 */
function drawRule(context, {x, y, labels}, axis, value, colour, text) {
    const at = Math.round(axis.pixelOf(value));
    context.fillStyle = colourOf(colour);
    if (axis === x) context.fillRect(at, y.firstPixel, 1, y.pixels);
    else context.fillRect(x.firstPixel, at, x.pixels, 1);
    if (!text || value < axis.from || value > axis.to) return;
    const sides = axis !== x || at > x.firstPixel + x.pixels / 2 ? [true, false] : [false, true];
    const places = indices(3).flatMap(line =>
        sides.map(isBefore =>
            axis === x
                ? {across: at + (isBefore ? -2 : 3), down: y.firstPixel + 8 + 16 * line, isBefore}
                : {across: x.firstPixel + (isBefore ? x.pixels : 0), down: at - 8 + 17 * line, isBefore},
        ),
    );
    labels.push({text, colour, places});
}

/**
 * Picks out one cell of a discrete axis: with a line on each side, which stand off from a thin one.
 * @param {CanvasRenderingContext2D} context @param {Plot} plot @param {Axis} axis
 * @param {number} cell @param {string} [label]
 */
function markCell(context, plot, axis, cell, label) {
    const margin = axis.scale < 6 ? 2 / axis.scale : 0;
    const edges = [cell - margin, cell + 1 + margin];
    const labelled = cell < (axis.from + axis.to) / 2 ? 1 : 0;
    edges.forEach((edge, index) =>
        drawRule(context, plot, axis, edge, 'text', index === labelled ? label : ''),
    );
}
