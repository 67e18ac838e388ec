/* Numbers as people read them. */
'use strict';

const wholeNumbers = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const threeDigits = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 3});

/** @param {number} value */
const formatCount = value => wholeNumbers.format(value);

/** @param {number} count @param {string} one @param {string} many */
const plural = (count, one, many = one + 's') => `${formatCount(count)} ${count === 1 ? one : many}`;

/** @param {number} value @param {number} base @param {string[]} units each `base` times the one before */
function formatScaled(value, base, units) {
    let unit = 0;
    for (; value >= base - 0.5 && unit + 1 < units.length; unit++) value /= base;
    return (value >= 100 ? formatCount(value) : threeDigits.format(value)) + units[unit];
}

/** @param {number} value */
const formatShort = value =>
    value < 1e4 ? formatCount(value) : formatScaled(value, 1000, ['', 'k', 'M', 'G', 'T', 'P']);

/** @param {number} bytes */
const formatBytes = bytes => formatScaled(bytes, 1024, [' B', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB']);

/** @param {number} bytes */
const formatExactBytes = bytes =>
    bytes < 1024 ? formatBytes(bytes) : `${formatBytes(bytes)} (${formatCount(bytes)} B)`;

/** @param {number} nanoseconds */
const formatDuration = nanoseconds => formatScaled(nanoseconds, 1000, [' ns', ' µs', ' ms', ' s']);

/** @param {number} fraction */
function formatPercent(fraction) {
    if (fraction < 0.001) return fraction > 0 ? '<0.1%' : '0%';
    const needsTenths = fraction < 0.1 || (fraction > 0.99 && fraction < 1.01 && fraction !== 1);
    return `${(100 * fraction).toFixed(needsTenths ? 1 : 0)}%`;
}

/** @param {number} address */
const formatAddress = address => '0x' + Math.round(address).toString(16);

/** @param {number} first @param {number} last */
const formatRange = (first, last) => (first === last ? `${first}` : `${first}–${last}`);

/** @param {string} text */
const capitalise = text => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} part @param {number} whole */
const fractionOf = (part, whole) => (whole ? part / whole : 0);

/** @param {Iterable<number>} values which may be too many for a call's arguments */
function largest(values) {
    let most = 0;
    for (const value of values) most = Math.max(most, value);
    return most;
}

/** @param {Iterable<number>} values */
function total(values) {
    let sum = 0;
    for (const value of values) sum += value;
    return sum;
}

/** @param {number} value @param {number} low @param {number} high */
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {number} count @returns {number[]} from 0 to count - 1 */
const indices = count => Array.from({length: count}, (_, index) => index);
