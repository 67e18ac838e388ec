/* The members of a profile that the page reads, for editors and `tsc -p jsconfig.json`. They are described in
 * docs/profile-format.md. This file is not part of the page. */

/** @typedef {number} Series An index into the profile's `series`. */

/** @typedef {'compute'|'copy'|'exchange'|'globalExchange'|'host'|'sync'} Activity */

/** @typedef {Record<Activity, number> & {cycles: number, guessedCompute: boolean, guessedFlow: boolean}} Time */

/**
 * @typedef {{architecture: string, tiles: number, tilesPerIpu: number, ipus: number, replicas: number,
 *     workers: number, clockHz: number, memoryBase: number, bytesPerTile: number, interleavedBase: number,
 *     elementBytes: number[]}} Target
 */

/**
 * @typedef {{kind: string, severity: string, title: string, detail: string, advice: string, share: number,
 *     step: ?number, tile: ?number, variable: ?number}} Finding
 */

/** @typedef {{name: string, node: ?number, runs: number, time: Time, hostNs: number}} Program */

/**
 * @typedef {{kind: string, name: string, repeats: number, runs: number, cycles: number, steps: number[],
 *     children: (?number)[], omitted: number}} ProgramNode
 */

/**
 * @typedef {{kind: string, syncCycles: number, cycles: number, meanCycles: number, tiles: number,
 *     bytes: number, global: boolean, guessed: boolean, load: Series, sent: ?Series, received: ?Series,
 *     exchange?: ?number}} Phase
 */

/**
 * @typedef {{kind: string, name: string, merged: number, runs: number, cycles: number, hostNs: ?number,
 *     split: ?string, vertexTypes: number[], phases: Phase[]}} Step
 */

/**
 * @typedef {{name: string, vertices: number, stateBytes: number, cycles: number, guessed: boolean,
 *     basis?: string, lines?: {file: string, line: number, cycles: number}[], hostNs: ?number}} VertexType
 */

/** @typedef {{step: (?number)[], phase: number[], begin: number[], end: number[], starts: Series[]}} Timeline */

/** @typedef {{grain: number, from: number[], to: number[], bytes: number[]}} Traffic */

/** @typedef {{name: string, category: number, variable: ?number, alwaysLive: boolean}} Owner */

/** @typedef {{owner: number[], address: number[], bytes: number[], omitted: number, omittedBytes: number}} Layout */

/**
 * @typedef {{fullestTile: number, overfullTiles: number, bytes: Series, occupiedBytes: Series,
 *     alwaysLiveBytes: Series, categories: {name: string, bytes: Series}[], owners: Owner[],
 *     layouts: Layout[], layout: Series}} Memory
 */

/**
 * @typedef {{name: string, kind: string, type: string, shape: number[], bytes: number, tiles: number,
 *     mostBytes: number, mapping: number}} Variable
 */

/** @typedef {{channel: string[], label: string[], thread: number[], begin: number[], end: number[]}} Spans */

/**
 * @typedef {{threads: ?number, elapsedNs: number, sampled: boolean, spans: Spans, omitted: number,
 *     values: {channel: string[], label: string[], time: number[], value: number[]}}} Host
 */

/**
 * @typedef {object} Profile
 * @property {string} producer
 * @property {string} title
 * @property {?string} mode
 * @property {string[]} coarsened
 * @property {Target} target
 * @property {Record<'variables'|'computeSets'|'vertices'|'edges'|'steps'|'exchanges', number>} graph
 * @property {boolean} counted
 * @property {Time} time
 * @property {Finding[]} findings
 * @property {Program[]} programs
 * @property {ProgramNode[]} nodes
 * @property {Step[]} steps
 * @property {VertexType[]} vertexTypes
 * @property {Timeline[]} timelines
 * @property {Traffic} traffic
 * @property {Traffic[]} [exchanges]
 * @property {Memory} memory
 * @property {Variable[]} variables
 * @property {{blocks: number[][], omitted: number}[]} mappings
 * @property {Host} host
 * @property {number[][]} series
 */

/**
 * What an address selects.
 * @typedef {Partial<Record<'program'|'step'|'phase'|'tile'|'variable'|'element'|'chart'|'arrange'|'scale',
 *     ?number>>} Choice
 */

/** @typedef {{element: HTMLElement, select?: (choice: Choice) => void}} View */

/** @typedef {Node|string|false|null|undefined} Content A string is always text; false and null are nothing. */
