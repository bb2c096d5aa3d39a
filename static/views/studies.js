// Every study.
import { count } from '../lib/format.js';
import { href, param } from '../lib/route.js';
import { segments } from '../ui/controls.js';
import { card, empty, heading, linkButton } from '../ui/layout.js';
import { loadList, studiesTable } from '../ui/lists.js';
import { region } from '../ui/region.js';

const REFRESH_MS = 3000;

/** @param {import('../ui/region.js').Region} self */
async function list(self) {
  /** @type {Api.Page<'studies', Api.Study> & {more: Node}} */
  const { studies, total, more } = await loadList('/studies', 'studies', { state: param('state') });
  self.refreshIn(REFRESH_MS);
  const nothing = empty(
    'No studies here',
    'Open a workload or a plan, and choose Start a study.',
    linkButton(href('/workloads'), 'Choose a workload'),
  );
  return card(count(total, 'study', 'studies'), { flush: true }, studiesTable(studies, nothing), more);
}

export const render = () => [
  heading(
    'Studies',
    'A study decides what your machines measure next, and learns from each result.',
    segments('State', 'state', [
      ['all', 'All'],
      ['running', 'Running'],
      ['stopped', 'Stopped'],
      ['done', 'Done'],
    ]),
  ),
  region(['state', 'studies.rows'], list),
];
