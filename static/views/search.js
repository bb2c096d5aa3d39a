// What the search box in the top bar finds.
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { t } from '../lib/messages.js';
import { href, param } from '../lib/route.js';
import { card, empty, heading, linkButton } from '../ui/layout.js';
import { countedCard, graphsTable, proposalsTable, studiesTable, workloadsTable } from '../ui/lists.js';
import { loadPlatforms } from '../ui/platform-picker.js';
import { region } from '../ui/region.js';

async function matches() {
  const q = param('q').trim();
  const lists = /** @type {const} */ (['/graphs', '/workloads', '/proposals', '/studies']);
  const [platforms, ...pages] = await Promise.all([
    loadPlatforms(q),
    ...lists.map((path) => get(path, { q, limit: 1 })),
  ]);
  const advice = t`Try part of a name, an operator, a shape such as 96x768, or the start of a workload's id.`;
  if (platforms.length === 0 && pages.every(({ total }) => total === 0))
    return [heading(t`Search: ${q}`), empty(t`Nothing found`, advice)];
  return [
    heading(t`Search: ${q}`),
    graphsTable(
      { q },
      countedCard((total) => count(total, 'graph')),
    ),
    workloadsTable(
      { q },
      countedCard((total) => count(total, 'workload')),
    ),
    studiesTable(
      { q },
      countedCard((total) => count(total, 'study', 'studies')),
    ),
    proposalsTable(
      { q },
      countedCard((total) => count(total, 'proposal')),
    ),
    platforms.length > 0 &&
      card(
        count(platforms.length, 'platform'),
        {},
        h(
          'div.row',
          platforms.map(({ name }) => linkButton(href('/platforms', { platform: name }), name)),
        ),
      ),
  ];
}

export const render = () => region(['q'], matches);
