// Proposals, and the choices that stand.
import { count } from '../lib/format.js';
import { t } from '../lib/messages.js';
import { href, param } from '../lib/route.js';
import { searchBox, segments } from '../ui/controls.js';
import { empty, heading, linkButton } from '../ui/layout.js';
import { countedCard, proposalsTable } from '../ui/lists.js';
import { region } from '../ui/region.js';

function list() {
  const state = param('state') || 'open';
  const areChoices = state === 'approved' || state === 'flagged';
  const nothing = empty(
    t`No proposals here`,
    t`Select an option of a workload, and choose Propose.`,
    linkButton(href('/workloads'), t`Choose a workload`),
  );
  return proposalsTable(
    { state: areChoices ? 'approved' : state === 'all' ? null : state, flagged: state === 'flagged', q: param('q') },
    countedCard((total) => (areChoices ? count(total, 'choice') : count(total, 'proposal')), nothing),
  );
}

export const render = () => [
  heading(t`Review`, t`One approved choice stands for each workload and platform, and new plans use it.`, [
    segments(t`State`, 'state', [
      ['open', t`Open`],
      ['approved', t`Choices`],
      ['flagged', t`Flagged`],
      ['all', t`All`],
    ]),
    searchBox(t`Filter proposals`, 'q'),
  ]),
  region(['state', 'q'], list),
];
