// Every workload: each distinct kernel of a plan, and whatever results were posted for.
import { count } from '../lib/format.js';
import { href, param } from '../lib/route.js';
import { searchBox, segments } from '../ui/controls.js';
import { card, empty, heading, linkButton } from '../ui/layout.js';
import { loadList, workloadsTable } from '../ui/lists.js';
import { region } from '../ui/region.js';

async function list() {
  /** @type {Api.Page<'workloads', Api.Workload> & {more: Node}} */
  const { workloads, total, more } = await loadList('/workloads', 'workloads', {
    q: param('q'),
    measured: param('show') ? true : null,
  });
  const nothing = empty(
    'No workloads found',
    'Planning a graph or importing results adds them.',
    linkButton(href('/'), 'Submit a file'),
  );
  return card(count(total, 'workload'), { flush: true }, workloadsTable(workloads, nothing), more);
}

export const render = () => [
  heading('Workloads', 'One kernel with fixed shapes and types. Plans that contain the same one share its results.', [
    segments('Show', 'show', [
      ['all', 'All'],
      ['measured', 'With results'],
    ]),
    searchBox('Filter by title', 'q'),
  ]),
  region(['q', 'show', 'workloads.rows'], list),
];
