// Every workload: each distinct kernel of a plan, each program, and whatever results were posted for.
import { count } from '../lib/format.js';
import { t } from '../lib/messages.js';
import { href, param } from '../lib/route.js';
import { searchBox, segments } from '../ui/controls.js';
import { empty, heading, linkButton } from '../ui/layout.js';
import { countedCard, workloadsTable } from '../ui/lists.js';
import { newWorkloadButton } from '../ui/new-workload.js';
import { region } from '../ui/region.js';

function list() {
  const arePrograms = param('show') === 'programs';
  const nothing = empty(
    t`No workloads found`,
    t`Tuning a script, planning a graph or importing results adds them.`,
    linkButton(href('/'), t`Go home`),
  );
  return workloadsTable(
    { q: param('q').trim(), measured: param('show') === 'measured', kind: arePrograms ? 'program' : null },
    countedCard((total) => (arePrograms ? count(total, 'program') : count(total, 'workload')), nothing),
  );
}

export const render = () => [
  heading(t`Workloads`, t`One kernel with fixed shapes and types. Plans that contain the same one share its results.`, [
    segments(t`Show`, 'show', [
      ['all', t`All`],
      ['measured', t`With results`],
      ['programs', t`Programs`],
    ]),
    searchBox(t`Filter by title`, 'q'),
    newWorkloadButton({ class: 'primary' }),
  ]),
  region(['q', 'show'], list),
];
