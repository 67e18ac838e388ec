/* The profile, and what several views work out from it. */
'use strict';

/** @type {Profile} */
const profile = JSON.parse(byId('profile').textContent ?? '');

/**
 * What a tile can spend cycles on. Each is also the name of a colour.
 * @type {Record<Activity, string>}
 */
const ACTIVITIES = {
    compute: 'Compute',
    copy: 'On-tile copy',
    exchange: 'Exchange',
    globalExchange: 'Between IPUs',
    host: 'Host IO',
    sync: 'Sync and waiting',
};

const GUESSED_FLOW = 'While loops are taken to run once, and branches to go their longest way.';

const ALL_ACTIVITIES = /** @type {Activity[]} */ (Object.keys(ACTIVITIES));

/** @param {Phase} phase @returns {Activity} */
function activityOf({kind, global}) {
    if (kind === 'collective' || (kind === 'exchange' && global)) return 'globalExchange';
    return ALL_ACTIVITIES.find(activity => activity === kind) ?? 'sync';
}

/**
 * That of its longest phase.
 * @param {Step} step @returns {Activity}
 */
function mainActivity({phases}) {
    return phases.length ? activityOf(phases.reduce((a, b) => (b.cycles > a.cycles ? b : a))) : 'sync';
}

/** @param {Time} time */
function timeBreakdown(time) {
    return breakdown(
        ALL_ACTIVITIES.map(activity => ({
            label: ACTIVITIES[activity],
            colour: activity,
            value: time[activity],
        })),
    );
}

/**
 * Visits the tiles from `first` up to `end` that have each value.
 * @param {Series} series @param {(first: number, end: number, value: number) => void} visit
 */
function eachRun(series, visit) {
    const runs = profile.series[series];
    let tile = 0;
    for (let index = 1; index < runs.length; index += 2) visit(tile, (tile += runs[index]), runs[index + 1]);
    if (tile < profile.target.tiles) visit(tile, profile.target.tiles, 0);
}

/**
 * Likewise for the tiles that have each pair of values.
 * @param {Series} one @param {Series} other
 * @param {(first: number, end: number, value: number, otherValue: number) => void} visit
 */
function eachRunOfBoth(one, other, visit) {
    const runs = profile.series[other];
    let index = -1,
        otherEnd = 0;
    eachRun(one, (first, end, value) => {
        while (first < end) {
            while (otherEnd <= first) otherEnd += runs[(index += 2)] ?? Infinity;
            visit(first, (first = Math.min(end, otherEnd)), value, runs[index + 1] ?? 0);
        }
    });
}

/**
 * A value for each tile.
 * @param {Series} series
 */
function expand(series) {
    const values = new Float64Array(profile.target.tiles);
    eachRun(series, (first, end, value) => values.fill(value, first, end));
    return values;
}

/** @param {number} cycles */
const formatModelTime = cycles => formatDuration(1e9 * fractionOf(cycles, profile.target.clockHz));

/** @param {number} cycles */
const formatCycles = cycles => `${plural(cycles, 'cycle')} (${formatModelTime(cycles)})`;

/** @param {Step} step */
const stepName = step => step.name || step.kind;

/** @param {number} index */
const programName = index => profile.programs[index].name || `Program ${index}`;

/** @param {Step} step */
const stepCycles = step => step.cycles * step.runs;

/** Steps may overlap, and some may be left out, so shares are of whichever total is larger. */
const allCycles = Math.max(profile.time.cycles, total(profile.steps.map(stepCycles)));

/** @param {Variable} variable */
const variableType = ({type, shape}) => (shape.length ? `${type}[${shape.join(', ')}]` : type);

/** @param {number} tile */
function tileName(tile) {
    const {tiles, tilesPerIpu} = profile.target;
    return `Tile ${tile}` + (tiles > tilesPerIpu ? ` (IPU ${Math.floor(tile / tilesPerIpu)})` : '');
}

/**
 * The tiles that one value of something coarse stands for.
 * @param {number} first @param {number} grain
 */
const tileGroup = (first, grain) => formatRange(first, Math.min(first + grain, profile.target.tiles) - 1);

/**
 * Marks where each IPU begins.
 * @param {CanvasRenderingContext2D} context @param {Plot} plot @param {Axis} tiles
 */
function drawIpuBorders(context, plot, tiles) {
    const step = Math.max(1, profile.target.tilesPerIpu);
    for (let tile = step; tile < tiles.high; tile += step) drawRule(context, plot, tiles, tile, 'faint');
}

/**
 * The index if the list has such an item, and otherwise null.
 * @param {number|null|undefined} index @param {{length: number}} list
 */
const indexInto = (index, list) => (typeof index === 'number' && index < list.length ? index : null);

/**
 * A small program leaves most tiles idle and alike, so charts begin with those out of view.
 * @param {number} used how many tiles there are before the idle ones
 */
function tileAxis(used) {
    const axis = cellAxis(profile.target.tiles, 'Tile');
    if (axis.high > 64 && used > 0 && used < axis.high / 4) axis.show(0, Math.max(8, Math.ceil(1.25 * used)));
    return axis;
}

/**
 * How many tiles come before the last run of equal values.
 * @param {Float64Array} values
 */
function tilesInUse(values) {
    let count = values.length;
    while (count > 0 && values[count - 1] === values[values.length - 1]) count--;
    return count;
}
