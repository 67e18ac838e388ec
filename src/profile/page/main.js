/* The frame: the header, the choice of view, the theme and the keys. */
'use strict';

/**
 * `address` is the one that `made` last showed.
 * @type {{id: string, title: string, group?: string, create: () => View, made?: View, address?: string}[]}
 */
const VIEWS = [
    {id: 'summary', title: 'Summary', create: summaryView},
    {id: 'program', title: 'Steps', group: 'Modelled IPU', create: programView},
    {id: 'timeline', title: 'Timeline', create: timelineView},
    {id: 'memory', title: 'Memory', create: memoryView},
    {id: 'tensors', title: 'Tensors', create: tensorsView},
    {id: 'traffic', title: 'Traffic', create: trafficView},
    {id: 'host', title: 'Host time', group: 'Measured', create: hostView},
];

/** @type {?string} */
let shownView = null;

/**
 * A view keeps its zoom, filters and order while one choice leads to the next inside it, and when it is found
 * at the address at which it was left. Otherwise it is made anew, and so shows what a fresh load would.
 */
function showAddressedView() {
    const {view: id, choice} = readAddress(),
        view = VIEWS.find(known => known.id === id) ?? VIEWS[0];
    const isRevisit = history.state !== null,
        isArrival = shownView !== view.id;
    history.replaceState('visited', '');
    if (view.address !== location.hash && (isArrival || isRevisit)) view.made = undefined;
    view.address = location.hash;
    shownView = view.id;
    byId('views')
        .querySelectorAll('a')
        .forEach((tab, index) => tab.setAttribute('aria-current', VIEWS[index] === view ? 'page' : 'false'));
    showTooltip(null);
    try {
        view.made ??= view.create();
        if (!view.made.element.isConnected) fill(byId('view'), view.made.element);
        if (isArrival) scrollTo(0, 0);
        view.made.select?.(choice);
        refreshLinks();
    } catch (error) {
        fill(byId('view'), emptyState('This view cannot be shown', `The profile may be damaged. ${error}`));
        throw error;
    }
}

/** @param {boolean} isDark */
function setTheme(isDark) {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    byId('theme-button').textContent = isDark ? 'Light' : 'Dark';
    for (const canvas of document.querySelectorAll('canvas')) canvas.dispatchEvent(new Event('themechange'));
}

/** @param {KeyboardEvent} event */
function pressPageKey(event) {
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (isTyping || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const view = VIEWS[Number(event.key) - 1];
    if (view) navigate(view.id, {});
    else if (event.key === 't') byId('theme-button').click();
    else if (event.key === '?') byId('help-button').click();
    else if (event.key === '/')
        /** @type {?HTMLElement} */ (document.querySelector('.filter:not([hidden])'))?.focus();
    else return;
    event.preventDefault();
}

function showHeader() {
    const {architecture, ipus, tilesPerIpu, replicas} = profile.target;
    document.title = `${profile.title} · Abele profile`;
    fill(byId('title'), userName(profile.title));
    fill(
        byId('subtitle'),
        [
            `${ipus} × ${architecture} of ${plural(tilesPerIpu, 'tile')}`,
            replicas > 1 && `one of ${replicas} replicas shown`,
            profile.mode ? `${profile.mode} mode` : 'not run',
        ]
            .filter(Boolean)
            .join(' · '),
    );
}

function start() {
    const prefersDark = matchMedia('(prefers-color-scheme: dark)'),
        help = /** @type {HTMLDialogElement} */ (byId('help'));
    setTheme(prefersDark.matches);
    prefersDark.onchange = () => setTheme(prefersDark.matches);
    byId('theme-button').onclick = () => setTheme(document.documentElement.dataset.theme !== 'dark');
    byId('help-button').onclick = () => help.open || help.showModal();
    fill(
        byId('views'),
        ...VIEWS.flatMap(({id, title, group}) => [group && make('span', '', group), link(title, id)]),
    );
    addEventListener('keydown', pressPageKey);
    addEventListener('popstate', showAddressedView);
    addEventListener('scroll', () => showTooltip(null));
    showAddressedView();
    showHeader();
}

start();
