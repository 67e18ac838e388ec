/* The frame: the header, the choice of view, the theme and the keys. The address names the view and what is
 * selected in it, as in #memory&tile=17, so links and the browser's Back button need nothing more. */
'use strict';

/**
 * A view is made when it is first shown, and kept.
 * @type {{id: string, title: string, group?: string, create: () => View, made?: View}[]}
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

function showAddressedView() {
    const [id, ...parts] = location.hash.slice(1).split('&'),
        view = VIEWS.find(known => known.id === id) ?? VIEWS[0];
    const pairs = parts.filter(part => /^\w+=\d+$/.test(part)).map(part => part.split('='));
    for (const tab of byId('views').querySelectorAll('a'))
        tab.setAttribute('aria-current', tab.hash === addressOf(view.id) ? 'page' : 'false');
    showTooltip(null);
    try {
        view.made ??= view.create();
        if (!view.made.element.isConnected) {
            fill(byId('view'), view.made.element);
            scrollTo(0, 0);
        }
        view.made.select?.(Object.fromEntries(pairs.map(([key, value]) => [key, Number(value)])));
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
    addEventListener('hashchange', showAddressedView);
    addEventListener('scroll', () => showTooltip(null));
    showAddressedView();
    showHeader();
}

start();
