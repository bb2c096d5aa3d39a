// The table of options, and the details of those that are selected.
import { differingFields, fieldsOf, keyOf, summaryOf } from '../../lib/config.js';
import { h } from '../../lib/dom.js';
import { count, excess, number } from '../../lib/format.js';
import { param, params, setParams } from '../../lib/route.js';
import { proposeButton } from '../../ui/actions.js';
import { button, searchBox, segments } from '../../ui/controls.js';
import { bestKnown, time } from '../../ui/figures.js';
import { badge, card, clipped, empty, marksOf, status } from '../../ui/layout.js';
import {
  bufferRows,
  copyButtons,
  drawingRows,
  fieldRows,
  pipeRows,
  scheduleRows,
  timeRows,
} from '../../ui/option-rows.js';
import { region } from '../../ui/region.js';
import { configColumns, matrix, table } from '../../ui/table.js';

/** @typedef {import('../../lib/config.js').Fields} Fields */
/** @typedef {Api.Option & {key: string, rank: number, platform: string, fields: Fields, behind: number | null}} Row */

const MOST_PICKED = 4;

/** `behind` is the time over that of the best measured option, or the least prediction. @param {Api.Options} list @returns {Row[]} */
export function rowsOf({ options, platform }) {
  const yardsticks = {
    measured: options.find((option) => option.best)?.measured?.median_us,
    predicted: Math.min(...options.map((option) => (option.wrong_result ? null : option.predicted_us) ?? Infinity)),
  };
  return options.map((option, i) => {
    const [us, basis] = bestKnown(option);
    const yardstick = yardsticks[basis];
    const behind = us === null || !yardstick || option.wrong_result ? null : us / yardstick;
    return {
      ...option,
      platform,
      behind,
      rank: i + 1,
      key: keyOf(platform, option.config),
      fields: fieldsOf(option.config),
    };
  });
}

/** The first row stands in until the user picks. @param {Row[]} rows */
export function pickedRows(rows) {
  const picked = params('pick').flatMap((key) => rows.find((row) => row.key === key) ?? []);
  return picked.length ? picked : rows.slice(0, 1);
}

/** @param {Row} row @param {Row[]} rows */
function pickBox({ key, rank, platform }, rows) {
  const picked = pickedRows(rows).map((row) => row.key);
  const others = picked.filter((other) => other !== key);
  const checked = picked.includes(key);
  /** The last one stays selected. @param {Event} event */
  const onclick = (event) =>
    checked && !others.length
      ? event.preventDefault()
      : setParams({ pick: checked ? others : [...others, key].slice(-MOST_PICKED) });
  return h(
    'label.row.unbroken.pick',
    h('input', {
      type: 'checkbox',
      checked,
      onclick,
      'data-key': key,
      'aria-label': `Select option ${rank} on ${platform}`,
    }),
    rank,
  );
}

/** @type {Record<string, (a: number, b: number) => boolean>} */
const RELATIONS = {
  '=': (a, b) => a === b,
  '!=': (a, b) => a !== b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

/** Each term is a comparison such as `mL0>=64`, or text to find. @param {string} query @returns {(row: Row) => boolean} */
function filterOf(query) {
  const terms = query
    .toLowerCase()
    .replace(/\s*([<>!=]+)\s*/g, '$1')
    .split(/[\s,]+/)
    .filter(Boolean);
  const tests = terms.map((term) => (/** @type {Row} */ row) => {
    const [, name, relation, wanted] = /^(.+?)([<>!]=|[<>=])(.+)$/.exec(term) ?? [];
    if (!name)
      return [summaryOf(row.config), row.platform, row.bound, row.label].join(' ').toLowerCase().includes(term);
    const value = [...row.fields].find(([field]) => field.toLowerCase() === name)?.[1];
    if (typeof value === 'number') return RELATIONS[relation](value, Number(wanted));
    return value !== undefined && RELATIONS[relation](String(value).toLowerCase().localeCompare(wanted), 0);
  });
  return (row) => tests.every((test) => test(row));
}

/** @param {Row[]} rows */
export const filtered = (rows) =>
  rows
    .filter(filterOf(param('filter')))
    .filter((row) => !param('show') || (param('show') === 'measured') === !!row.measured);

/** @param {Row} row */
const remarks = (row) => [
  row.approved && status('approved'),
  row.label && badge(row.label),
  row.wrong_result ? status('wrong_result') : row.failures > 0 && badge(`${number(row.failures)} failed`, 'bad'),
  row.tied && badge('tied', undefined, 'Its times do not tell it from the best'),
  marksOf(row),
];

/** @param {Row[]} all */
function optionsTable(all) {
  const [anyMeasured, anyPredicted] = [all.some((row) => row.measured), all.some((row) => row.predicted_us !== null)];
  const nothing = all.length
    ? empty('No option matches', 'Filter with terms such as mL0=128 or kL0>=64, or with any text.')
    : empty('No options yet', 'Post a timing, import a result file, or start a study.');
  // By rank, so that each platform's best are on the first page.
  const rows = filtered(all).sort((a, b) => Number(!a.measured) - Number(!b.measured) || a.rank - b.rank);
  return table({
    name: 'Options',
    key: 'options',
    rows,
    empty: nothing,
    pageSize: 12,
    selection: {
      key: 'pick',
      has: (row) => pickedRows(all).includes(row),
      choose: (row) => setParams({ pick: row.key }),
    },
    columns: [
      { label: 'Rank', value: (row) => row.rank, cell: (row) => pickBox(row, all) },
      all.some((row) => row.platform !== all[0].platform) && {
        label: 'Platform',
        value: (row) => row.platform,
        cell: (row) => clipped(row.platform, 130),
      },
      anyMeasured && {
        label: 'Measured',
        kind: 'numeric',
        value: (row) => row.measured?.median_us,
        cell: (row) => time(row.measured?.median_us, 'measured'),
      },
      anyPredicted && {
        label: 'Predicted',
        kind: 'numeric',
        value: (row) => row.predicted_us,
        cell: (row) => time(row.predicted_us, 'predicted'),
      },
      {
        label: 'Behind',
        kind: 'numeric',
        hint: 'A measurement against the best measurement on its platform; a prediction against the best prediction',
        value: (row) => row.behind,
        cell: ({ behind }) => behind !== null && h('span.muted', behind === 1 ? 'best' : excess(behind, 1)),
      },
      all.some((row) => remarks(row).some(Boolean)) && { label: 'Notes', cell: remarks },
      ...configColumns(all),
      anyPredicted && { label: 'Bound', value: (row) => row.bound },
    ],
  });
}

/** @param {Row[]} rows @param {Node} [more] */
export function optionsCard(rows, more) {
  const tools = [
    segments('Show', 'show', [
      ['all', 'All'],
      ['measured', 'Measured'],
      ['predicted', 'Predicted only'],
    ]),
    searchBox('Filter options', 'filter', `Filter: ${differingFields(rows.map((row) => row.fields))[0] ?? 'mL0'}>=64`),
  ];
  return card(
    count(rows.length, 'option'),
    { tools, flush: true },
    region(['filter', 'show'], () => optionsTable(rows)),
    more,
  );
}

/** @param {Api.Workload} workload @param {Row[]} rows */
export function selectionCard(workload, rows) {
  const items = pickedRows(rows);
  if (items.length === 0) return null;
  const isComparison = items.length > 1;
  const tools = isComparison
    ? button('Clear', () => setParams({ pick: null }), { class: 'small' })
    : h('span.note', 'Tick another to compare');
  /** @type {import('../../ui/table.js').MatrixRow<Row>[]} */
  const lines = [
    { label: 'Copy', tall: true, cell: copyButtons },
    {
      label: 'Review',
      tall: true,
      cell: ({ approved, platform, config }) =>
        approved ? status('approved') : proposeButton({ workload: workload.id, platform, config }),
    },
    !isComparison && { label: 'Config', cell: (row) => summaryOf(row.config) },
    ...(isComparison ? ['Differences', ...fieldRows(items, true), 'Time'] : []),
    ...timeRows,
    ...drawingRows(workload),
    ...bufferRows(items),
    ...pipeRows(items),
    ...scheduleRows(items),
  ];
  return card(
    isComparison ? `${items.length} options compared` : 'Selected option',
    { tools, flush: true },
    matrix({ name: 'Selected options', items, title: (row) => `#${row.rank} on ${row.platform}`, rows: lines }),
  );
}
