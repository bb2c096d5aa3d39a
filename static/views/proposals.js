// Proposals, and the choices that stand.
import { count } from '../lib/format.js';
import { href, param } from '../lib/route.js';
import { searchBox, segments } from '../ui/controls.js';
import { card, empty, heading, linkButton } from '../ui/layout.js';
import { loadList, proposalsTable } from '../ui/lists.js';
import { region } from '../ui/region.js';

async function list() {
  const state = param('state') || 'open';
  /** @type {Api.Page<'proposals', Api.ProposalSummary> & {more: Node}} */
  const { proposals, total, more } = await loadList('/proposals', 'proposals', {
    state: state === 'all' ? null : state,
    q: param('q'),
  });
  const nothing = empty(
    'No proposals here',
    'Select an option of a workload, and choose Propose.',
    linkButton(href('/workloads'), 'Choose a workload'),
  );
  return card(
    count(total, state === 'approved' ? 'choice' : 'proposal'),
    { flush: true },
    proposalsTable(proposals, nothing),
    more,
  );
}

export const render = () => [
  heading('Review', 'One approved choice stands for each workload and platform, and new plans use it.', [
    segments('State', 'state', [
      ['open', 'Open'],
      ['approved', 'Choices'],
      ['all', 'All'],
    ]),
    searchBox('Filter proposals', 'q'),
  ]),
  region(['state', 'q', 'proposals.rows'], list),
];
