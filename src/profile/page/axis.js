/* One direction of a plot: the range of its values, the part that is in view, and where that is on screen. */
'use strict';

class Axis {
    /**
     * @param {number} low @param {number} high
     * @param {object} options
     * @param {string} [options.title]
     * @param {(value: number) => string} [options.format]
     * @param {number} [options.leastSpan] how far it zooms in; by default it does not
     * @param {boolean} [options.isDiscrete] value n is a cell from n to n + 1, and labelled in its middle
     * @param {boolean} [options.isBinary] ticks are multiples of a power of two
     * @param {boolean} [options.isUpward]
     */
    constructor(
        low,
        high,
        {
            title = '',
            format = String,
            leastSpan = Infinity,
            isDiscrete = false,
            isBinary = false,
            isUpward = false,
        },
    ) {
        this.low = this.from = low;
        this.high = this.to = Math.max(high, low + 1);
        this.leastSpan = Math.min(leastSpan, this.high - low);
        this.title = title;
        this.format = format;
        this.isDiscrete = isDiscrete;
        this.isBinary = isBinary;
        this.isUpward = isUpward;
        this.firstPixel = 0;
        this.pixels = 1;
    }

    get span() {
        return this.to - this.from;
    }
    get canZoom() {
        return this.leastSpan < this.high - this.low;
    }

    /** The title, which says so if only some of the cells are in view. */
    get caption() {
        const cells = Math.ceil(this.to) - Math.floor(this.from);
        return this.isDiscrete && cells < this.high
            ? `${this.title} (${formatCount(cells)} of ${formatCount(this.high)})`
            : this.title;
    }

    /** Pixels for each unit. */
    get scale() {
        return this.pixels / this.span;
    }

    /** @param {number} value */
    pixelOf(value) {
        return this.firstPixel + (this.isUpward ? this.to - value : value - this.from) * this.scale;
    }

    /** @param {number} pixel */
    valueAt(pixel) {
        const distance = (pixel - this.firstPixel) / this.scale;
        return this.isUpward ? this.to - distance : this.from + distance;
    }

    /**
     * The first and last cells of a discrete axis that share a pixel.
     * @param {number} pixel
     */
    cellsAt(pixel) {
        const first = clamp(
            Math.floor(this.valueAt(this.scale < 1 ? Math.floor(pixel) : pixel)),
            this.low,
            this.high - 1,
        );
        return [
            first,
            this.scale < 1
                ? clamp(Math.ceil(this.valueAt(Math.floor(pixel) + 1)) - 1, first, this.high - 1)
                : first,
        ];
    }

    /**
     * Comes as near to that range as the limits allow.
     * @param {number} from @param {number} to
     */
    show(from, to) {
        const span = clamp(to - from, this.leastSpan, this.high - this.low);
        this.from = clamp((from + to - span) / 2, this.low, this.high - span);
        this.to = this.from + span;
    }

    /**
     * Pans, if the cell is not in view.
     * @param {?number} cell
     */
    seek(cell) {
        if (cell !== null && (cell + 1 <= this.from || cell >= this.to))
            this.show(cell + 0.5 - this.span / 2, cell + 0.5 + this.span / 2);
    }

    /** @param {number} factor above 1 to come closer @param {number} fixed the value that stays where it is */
    zoom(factor, fixed = (this.from + this.to) / 2) {
        const span = clamp(this.span / factor, this.leastSpan, this.high - this.low);
        const from = fixed - ((fixed - this.from) * span) / this.span;
        this.show(from, from + span);
    }

    /** @param {number} pixels */
    pan(pixels) {
        this.show(this.from + pixels / this.scale, this.to + pixels / this.scale);
    }

    /**
     * The least round number of units that covers this many pixels.
     * @param {number} pixels
     */
    roundStep(pixels) {
        const least = Math.max(1, pixels / this.scale);
        const power = this.isBinary ? 2 ** Math.floor(Math.log2(least)) : 10 ** Math.floor(Math.log10(least));
        return power * ([1, 2, 5].find(multiple => multiple * power >= least) ?? 10);
    }

    /** @param {number} spacing in pixels @returns {{at: number, label: string}[]} */
    ticks(spacing) {
        const step = this.roundStep(spacing),
            shift = this.isDiscrete ? 0.5 : 0;
        const first = Math.max(0, Math.ceil((this.from - shift) / step));
        const count = clamp(Math.floor((this.to - shift) / step) - first + 1, 0, 200);
        return indices(count)
            .map(index => (first + index) * step)
            .map(value => ({at: value + shift, label: this.format(value)}));
    }
}

/** @param {number} count @param {string} title */
const cellAxis = (count, title) => new Axis(0, count, {title, leastSpan: 4, isDiscrete: true});
