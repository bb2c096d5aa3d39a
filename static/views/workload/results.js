// The results behind a workload's options, and how to add one.
import { apiUrl, get, post } from '../../lib/api.js';

import { h } from '../../lib/dom.js';
import { count } from '../../lib/format.js';
import { needs, session } from '../../lib/session.js';
import { serverUrl, shellWord } from '../../ui/actions.js';
import { button, field, formDialog, snippet } from '../../ui/controls.js';
import { time } from '../../ui/figures.js';
import { badge, card, clipped, marksOf, note, status, when } from '../../ui/layout.js';
import { refreshView, region } from '../../ui/region.js';
import { configColumns, table } from '../../ui/table.js';
import { focusOf } from './charts.js';
import { pickedRows } from './options.js';

const NEWEST = 100;

/** @param {Api.Result} result */
function retractButton({ id }) {
  const fields = [
    field('Reason', h('input', { name: 'reason', required: true })),
    note('It stops counting, and stays on record with the reason.'),
  ];
  const open = () =>
    formDialog('Retract this result', 'Retract', fields, (body) =>
      post(`/results/${id}/retraction`, body).then(refreshView),
    );
  return button('Retract…', open, { class: 'quiet small', 'data-key': `retract-${id}`, ...needs('tuner') });
}

/** @param {Api.Workload} workload @param {Api.Options[]} lists */
export const resultsCard = (workload, lists) =>
  region(['on'], async () => {
    const measured = lists.filter((list) => list.environments.length > 0);
    if (measured.length === 0) return null;
    const { list, menu } = focusOf(measured);
    /** @type {Api.Page<'results', Api.Result>} */
    const { results, total } = await get('/results', {
      workload: workload.id,
      platform: list.platform,
      env: JSON.stringify(list.env),
      simulated: String(list.simulated),
      limit: NEWEST,
    });
    const title = `${total > NEWEST ? `Newest ${NEWEST} of ` : ''}${count(total, 'result')} on ${list.platform}`;
    return card(
      title,
      { tools: menu, flush: true },
      table({
        name: 'Results',
        key: 'results',
        rows: results,
        pageSize: 8,
        columns: [
          { label: 'Arrived', value: (result) => Number(result.id), cell: (result) => when(result.created_at) },
          {
            label: 'Time',
            kind: 'numeric',
            value: (result) => result.time_us,
            cell: (result) => (result.status === 'ok' ? time(result.time_us, 'measured') : status(result.status)),
          },
          { label: 'Samples', kind: 'numeric', value: (result) => result.samples_us?.length },
          results.some((result) => result.marks.length > 0) && { label: 'Notes', cell: marksOf },
          results.some((result) => !result.config) && {
            label: 'Kernel',
            cell: (result) => !result.config && badge('vendor'),
          },
          ...configColumns(results),
          results.some((result) => result.source ?? result.author) && {
            label: 'From',
            cell: (result) => clipped(result.source ?? result.author ?? '', 120),
          },
          { label: 'If wrong', cell: retractButton },
        ],
      }),
    );
  });

/** @param {Api.Workload} workload @param {import('./options.js').Row[]} rows @param {string} firstPlatform */
export function measureCard(workload, rows, firstPlatform) {
  const { platform, config } = pickedRows(rows)[0] ?? { platform: firstPlatform, config: null };
  const members = Object.entries({ workload: workload.id, platform, config }).map(
    ([key, value]) => `"${key}": ${JSON.stringify(value)}`,
  );
  // TIME_US is no JSON, so the command cannot store a time that nobody measured.
  const command = [
    `curl ${shellWord(`${serverUrl()}/${apiUrl('/results')}`)}`,
    session.access_control && '-H "Authorization: Bearer $TILEWRIGHT_TOKEN"',
    `--json ${shellWord(`{${[...members, '"time_us": TIME_US'].join(',\n    ')}}`)}`,
  ];
  return card(
    'Post your own timing',
    {},
    note(
      `Run ${config ? 'the selected option' : "the vendor's kernel"}, and put its microseconds in place of TIME_US. Measured options rank above predicted ones.`,
    ),
    snippet('the curl command', command.filter(Boolean).join(' \\\n  ')),
  );
}
