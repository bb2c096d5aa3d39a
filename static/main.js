// The shell: the top bar, and which view an address shows.
import { remove } from './lib/api.js';
import { fill, h, landmark } from './lib/dom.js';
import { currentPath, go, href } from './lib/route.js';
import { can, loadSession, session } from './lib/session.js';
import { followTheme, toggleTheme } from './lib/theme.js';
import { button } from './ui/controls.js';
import { badge, empty, heading, linkButton } from './ui/layout.js';
import { region } from './ui/region.js';

/** @typedef {{render: (id: string) => import('./lib/dom.js').Child | Promise<import('./lib/dom.js').Child>}} View */

const SECTIONS = [
  ['/', 'Home'],
  ['/workloads', 'Workloads'],
  ['/compare', 'Compare'],
  ['/check', 'Check a tile'],
  ['/studies', 'Studies'],
  ['/proposals', 'Review'],
  ['/platforms', 'Platforms'],
];

/** @type {Record<string, () => Promise<View>>} */
const VIEWS = {
  '/': () => import('./views/home.js'),
  '/search': () => import('./views/search.js'),
  '/graphs/ID': () => import('./views/graph.js'),
  '/plans/ID': () => import('./views/plan.js'),
  '/workloads': () => import('./views/workloads.js'),
  '/workloads/ID': () => import('./views/workload.js'),
  '/compare': () => import('./views/compare.js'),
  '/check': () => import('./views/check.js'),
  '/studies': () => import('./views/studies.js'),
  '/studies/ID': () => import('./views/study.js'),
  '/proposals': () => import('./views/proposals.js'),
  '/proposals/ID': () => import('./views/proposal.js'),
  '/platforms': () => import('./views/platforms.js'),
};

let shownPath = '';

function searchForm() {
  const input = h('input', {
    type: 'search',
    'aria-label': 'Search everything',
    placeholder: 'Search ( / )',
    'aria-keyshortcuts': '/',
  });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    go(href('/search', { q: input.value }));
  };
  return h('form', { role: 'search', onsubmit }, input);
}

function drawBar() {
  const signOut = () => remove('/session').then(start);
  fill(
    landmark('bar'),
    button('Skip to content', () => landmark('view').focus(), { class: 'skip' }),
    h(
      'a.brand',
      { href: href('/') },
      h('img', { src: 'static/icon.svg', alt: '', width: 18, height: 18 }),
      'Tilewright',
    ),
    can('viewer') &&
      h(
        'nav',
        { 'aria-label': 'Sections' },
        SECTIONS.map(([path, name]) => h('a', { href: href(path) }, name)),
      ),
    h(
      'div.row.tools',
      can('viewer') && searchForm(),
      session.user && [
        h('span', session.user),
        badge(session.role ?? ''),
        button('Sign out', signOut, { class: 'quiet' }),
      ],
      button('◐', toggleTheme, {
        class: 'quiet',
        'aria-label': 'Switch between light and dark',
        title: 'Light or dark',
      }),
    ),
  );
}

async function renderView() {
  if (!can('viewer')) return (await import('./views/sign-in.js')).signInForm(start);
  const [, section, id] = /^(\/[a-z]*)(?:\/([\w-]+))?$/.exec(currentPath()) ?? [];
  for (const item of landmark('bar').querySelectorAll('nav a'))
    item.ariaCurrent = item.getAttribute('href') === href(section) ? 'page' : null;
  const load = VIEWS[id ? `${section}/ID` : section];
  if (!load)
    return [
      heading('No such page'),
      empty('Nothing lives at this address', 'Check the link that brought you here.', linkButton(href('/'), 'Go home')),
    ];
  return (await load()).render(id);
}

function navigate() {
  // Within a view, its own regions follow the address.
  if (currentPath() === shownPath) return;
  shownPath = currentPath();
  fill(landmark('view'), region([], renderView));
  scrollTo(0, 0);
  landmark('view').focus({ preventScroll: true });
}

/** At first, and whenever the user changes. */
function start() {
  shownPath = currentPath();
  fill(
    landmark('view'),
    region([], async () => {
      await loadSession();
      drawBar();
      addEventListener('hashchange', navigate);
      return renderView();
    }),
  );
}

addEventListener('signedout', () => can('viewer') && start());
addEventListener('keydown', (event) => {
  if (event.key !== '/' || (event.target instanceof Element && event.target.closest('input, textarea, select, dialog')))
    return;
  event.preventDefault();
  landmark('bar').querySelector('input')?.focus();
});
followTheme();
start();
