/* A canvas with two axes that zooms, pans, explains what is under the pointer and works from the keyboard. */
'use strict';

/**
 * Positions are in pixels of the canvas.
 * @typedef {object} PlotOptions
 * @property {string} label what it shows, for those who cannot see it
 * @property {Axis} x
 * @property {Axis} y
 * @property {number} height of the area between the axes
 * @property {(context: CanvasRenderingContext2D, plot: Plot) => void} draw
 * @property {(x: number, y: number) => ?Node} describe
 * @property {(x: number, y: number) => void} [pick]
 * @property {Content} [legend]
 * @property {number} [headroom] pixels above the area that `draw` fills too
 * @property {boolean} [isPicture] both axes zoom together
 * @property {boolean} [hidesY]
 */

const PLOT_MARGIN = {left: 68, right: 12, top: 8, bottom: 38};

class Plot {
    /** @param {PlotOptions} options */
    constructor(options) {
        this.options = options;
        this.x = options.x;
        this.y = options.y;
        this.home = [this.x, this.y].map(axis => ({axis, from: axis.from, to: axis.to}));
        this.isMoved = false;
        this.isStale = false;
        /** @type {Label[]} */
        this.labels = [];
        this.canvas = Object.assign(make('canvas', ''), {tabIndex: 0, ariaLabel: options.label});
        this.canvas.setAttribute('role', 'img');
        this.canvas.style.height = `${PLOT_MARGIN.top + (options.headroom ?? 0) + options.height + PLOT_MARGIN.bottom}px`;
        this.element = make(
            'div',
            'plot',
            make('div', 'plot-head', options.legend || make('span', ''), this.zoomButtons()),
            this.canvas,
        );

        new ResizeObserver(() => this.paint()).observe(this.canvas);
        this.canvas.addEventListener('themechange', () => this.paint());
        this.canvas.addEventListener('wheel', event => this.turnWheel(event), {passive: false});
        this.canvas.onkeydown = event => this.pressKey(event);
        this.canvas.onblur = this.canvas.onpointerleave = () => showTooltip(null);
        this.followPointer();
    }

    /** Those that the ordinary zoom moves. */
    get mainAxes() {
        return this.options.isPicture ? [this.x, this.y] : [this.x];
    }

    get hasFocus() {
        return document.activeElement === this.canvas;
    }

    /** Undoes what an earlier selection did to the axes, unless the user has moved them or is picking. */
    returnHome() {
        if (!this.isMoved && !this.hasFocus) for (const {axis, from, to} of this.home) axis.show(from, to);
        this.invalidate();
    }

    zoomButtons() {
        /** @param {string} label @param {Axis[]} axes */
        const pair = (label, axes) =>
            make(
                'span',
                'joined',
                label && make('span', '', label),
                button('−', () => this.zoom(axes, 0.5), `Zoom out ${label}`.trim()),
                button('+', () => this.zoom(axes, 2), `Zoom in ${label}`.trim()),
            );
        const isSeparate = this.y.canZoom && !this.options.isPicture;
        return (
            (this.x.canZoom || this.y.canZoom) &&
            make(
                'div',
                'controls',
                isSeparate && pair(this.y.title, [this.y]),
                pair(isSeparate ? 'Time' : '', this.mainAxes),
                button('Fit', () => this.zoom([this.x, this.y], 0), 'Show everything'),
            )
        );
    }

    /**
     * Of two axes, the more crowded zooms alone until the cells are square.
     * @param {Axis[]} axes @param {number} factor 0 shows everything @param {MouseEvent} [around]
     */
    zoom(axes, factor, around) {
        const scale = factor * Math.min(...axes.filter(axis => axis.canZoom).map(axis => axis.scale));
        for (const axis of axes.filter(axis => axis.canZoom))
            axis.zoom(
                factor > 1 ? Math.max(1, scale / axis.scale) : scale / axis.scale,
                around && axis.valueAt(axis === this.x ? around.offsetX : around.offsetY),
            );
        this.isMoved = true;
        this.invalidate();
    }

    /** @param {number} across @param {number} down in pixels */
    pan(across, down) {
        this.x.pan(across);
        this.y.pan(down);
        this.isMoved = true;
        this.invalidate();
    }

    /**
     * A plot that has not been clicked lets the page scroll.
     * @param {WheelEvent} event
     */
    turnWheel(event) {
        const axes = event.shiftKey && this.y.canZoom ? [this.y] : this.mainAxes;
        const isWanted = event.ctrlKey || event.metaKey || event.shiftKey || this.hasFocus;
        if (!isWanted || !axes.some(axis => axis.canZoom)) return;
        event.preventDefault();
        if (!event.shiftKey && Math.abs(event.deltaX) > Math.abs(event.deltaY))
            return this.pan(event.deltaX, 0);
        const pixels = (event.deltaY || event.deltaX) * (event.deltaMode ? 40 : 1);
        this.zoom(axes, 2 ** clamp(-pixels / (event.ctrlKey ? 50 : 200), -0.6, 0.6), event);
    }

    /** @param {KeyboardEvent} event */
    pressKey(event) {
        const {x, y} = this,
            across = x.firstPixel + x.pixels / 2,
            down = y.firstPixel + y.pixels / 2;
        /** @type {Record<string, (() => void)|undefined>} */
        const actions = {
            '+': () => this.zoom(this.mainAxes, 2),
            '=': () => this.zoom(this.mainAxes, 2),
            '-': () => this.zoom(this.mainAxes, 0.5),
            0: () => this.zoom([x, y], 0),
            PageUp: () => this.zoom([y], 2),
            PageDown: () => this.zoom([y], 0.5),
            ArrowLeft: () => this.pan(-x.pixels / 8, 0),
            ArrowRight: () => this.pan(x.pixels / 8, 0),
            ArrowUp: () => this.pan(0, -y.pixels / 8),
            ArrowDown: () => this.pan(0, y.pixels / 8),
            Enter: () => this.options.pick?.(across, down),
            Escape: () => this.canvas.blur(),
            i: () => this.explain(across, down),
        };
        const action = actions[event.key];
        if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
            event.preventDefault();
            action();
        }
    }

    followPointer() {
        /** @type {?PointerEvent} */
        let held = null;
        let travel = 0;
        this.canvas.onpointerdown = event => {
            held = event.button === 0 ? event : null;
            travel = 0;
            this.canvas.setPointerCapture(event.pointerId);
        };
        this.canvas.onpointermove = event => {
            if (!held) return this.explain(event.offsetX, event.offsetY);
            travel += Math.hypot(held.clientX - event.clientX, held.clientY - event.clientY);
            this.pan(held.clientX - event.clientX, held.clientY - event.clientY);
            held = event;
        };
        this.canvas.onpointerup = event => {
            if (held && travel < 4 && this.holds(event.offsetX, event.offsetY))
                this.options.pick?.(event.offsetX, event.offsetY);
            held = null;
        };
        this.canvas.onpointercancel = () => (held = null);
    }

    /** @param {number} across @param {number} down */
    holds(across, down) {
        const {x, y} = this;
        return (
            across >= x.firstPixel &&
            across < x.firstPixel + x.pixels &&
            down >= PLOT_MARGIN.top &&
            down < y.firstPixel + y.pixels
        );
    }

    /** @param {number} across @param {number} down */
    explain(across, down) {
        const corner = this.canvas.getBoundingClientRect();
        showTooltip(
            this.holds(across, down) ? this.options.describe(across, down) : null,
            corner.left + across,
            corner.top + down,
        );
    }

    /** Paints once before the next frame, however often it is called. */
    invalidate() {
        if (!this.isStale) requestAnimationFrame(() => this.paint());
        this.isStale = true;
        showTooltip(null);
    }

    paint() {
        const {canvas, x, y} = this,
            context = canvas.getContext('2d'),
            headroom = this.options.headroom ?? 0;
        this.isStale = false;
        x.firstPixel = this.options.hidesY ? PLOT_MARGIN.right : PLOT_MARGIN.left;
        x.pixels = Math.max(1, canvas.clientWidth - x.firstPixel - PLOT_MARGIN.right);
        y.firstPixel = PLOT_MARGIN.top + headroom;
        y.pixels = this.options.height;
        if (!context || !canvas.clientWidth) return;
        canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
        canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
        context.textBaseline = 'middle';
        this.drawX(context);
        if (!this.options.hidesY) this.drawY(context);
        context.beginPath();
        context.rect(x.firstPixel, PLOT_MARGIN.top, x.pixels, headroom + y.pixels);
        context.clip();
        this.options.draw(context, this);
        drawLabels(context, x, this.labels.splice(0));
    }

    /** @param {CanvasRenderingContext2D} context */
    drawX(context) {
        const {x, y} = this,
            bottom = y.firstPixel + y.pixels;
        context.fillStyle = colourOf('faint');
        context.fillRect(x.firstPixel, bottom, x.pixels, 1);
        context.fillStyle = colourOf('muted');
        context.textAlign = 'center';
        context.fillText(x.caption, x.firstPixel + x.pixels / 2, bottom + 30);
        let free = -Infinity;
        for (const {at, label} of x.ticks(x.isDiscrete ? 56 : 90)) {
            const half = context.measureText(label).width / 2,
                pixel = Math.round(x.pixelOf(at));
            const centre = clamp(pixel, half, this.canvas.clientWidth - half);
            if (centre - half < free) continue;
            context.fillRect(pixel, bottom, 1, 4);
            context.fillText(label, centre, bottom + 13);
            free = centre + half + 10;
        }
    }

    /** @param {CanvasRenderingContext2D} context */
    drawY(context) {
        const {x, y} = this;
        for (const {at, label} of y.ticks(28)) {
            if (y.isUpward) drawRule(context, this, y, at, 'line');
            context.fillStyle = colourOf('muted');
            context.textAlign = 'right';
            context.fillText(label, x.firstPixel - 6, y.pixelOf(at), x.firstPixel - 20);
        }
        context.save();
        context.rotate(-Math.PI / 2);
        context.textAlign = 'center';
        context.fillText(y.caption, -(y.firstPixel + y.pixels / 2), 7);
        context.restore();
    }
}
