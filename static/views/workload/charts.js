// A workload's options as charts. The filter of the table applies to them too.
import { get } from '../../lib/api.js';
import { dimensionsOf, summaryOf } from '../../lib/config.js';
import { h } from '../../lib/dom.js';
import { count, duration } from '../../lib/format.js';
import { param, setParams } from '../../lib/route.js';
import { colour } from '../../lib/theme.js';
import { agreementChart, axis, chart, dots, progressChart, timeAxis } from '../../ui/chart.js';
import { paramSelect, segments } from '../../ui/controls.js';
import { basisKey, bestKnown } from '../../ui/figures.js';
import { card, empty, note } from '../../ui/layout.js';
import { region } from '../../ui/region.js';
import { filtered, rowsOf } from './options.js';

/** @typedef {import('./options.js').Row} Row */
/** @typedef {import('../../ui/figures.js').Basis} Basis */
/** @typedef {{workload: Api.Workload, list: Api.Options, rows: Row[]}} Scene */

const MOST_MEASURED = 1000;
const SURVEY_SIZE = 300;
const HEIGHT = 320;

/** @param {Row} row @param {Basis} basis */
const timeOf = (row, basis) =>
  (row.wrong_result ? null : basis === 'measured' ? row.measured?.median_us : row.predicted_us) ?? 0;
/** @param {Row[]} rows @param {Row} row Only an option of the table can be selected. */
const picker = (rows, { key }) => (rows.some((row) => row.key === key) ? () => setParams({ pick: key }) : undefined);
const tooFew = () =>
  empty(
    'Too few options to chart',
    'This needs timed options that differ in at least two fields. Loosen the filter, or measure more.',
  );

/** The listed options, and others from all over the space. Measurements and predictions never share a colour scale. @param {Scene} scene */
async function survey({ workload, list, rows }) {
  const query = {
    platform: list.platform,
    env: param('env'),
    survey: true,
    predicted: SURVEY_SIZE,
    limit: MOST_MEASURED,
  };
  const spread = rowsOf(await get(`/workloads/${workload.id}/options`, query));
  const all = filtered([
    ...new Map(
      [...spread, ...rows.filter((row) => row.platform === list.platform)].map((row) => [row.key, row]),
    ).values(),
  ]);
  const timed = (/** @type {Basis} */ basis) => all.filter((row) => timeOf(row, basis) > 0);
  /** @type {Basis[]} */
  const order = timed('measured').length >= 4 ? ['measured', 'predicted'] : ['predicted', 'measured'];
  const bases = order.filter((basis) => timed(basis).length > 1);
  const basis = bases.find((name) => name === param('basis')) ?? bases[0] ?? 'measured';
  const shown = timed(basis).sort((a, b) => timeOf(b, basis) - timeOf(a, basis));
  const dimensions = new Map(
    [...dimensionsOf(shown.map((row) => row.fields))].filter(([, values]) => values.length > 1),
  );
  return { basis, shown, dimensions, basisMenu: bases.length > 1 && paramSelect('Times', 'basis', bases, basis) };
}

/** Colours by the logarithm of the time, so that the fast end is not all one colour. @param {number[]} times @param {number} dimension @param {Basis} basis */
function colourScale(times, dimension, basis) {
  const [least, most] = [Math.min(...times), Math.max(...times)];
  return {
    dimension,
    min: Math.log(least),
    max: Math.log(most) + 1e-9,
    inRange: { color: colour('ramp').split(' ') },
    hoverLink: false,
    orient: 'horizontal',
    right: 10,
    top: 0,
    itemWidth: 9,
    itemHeight: 130,
    text: [`${duration(most)} ${basis}`, duration(least)],
    textStyle: { color: colour(basis), fontSize: 11 },
  };
}

/** @param {Scene} scene */
async function heatMap(scene) {
  const { basis, shown, dimensions, basisMenu } = await survey(scene);
  const names = [...dimensions.keys()];
  if (names.length < 2) return tooFew();
  const richestFirst = [...dimensions].sort(([, a], [, b]) => b.length - a.length).map(([name]) => name);
  const x = [param('x'), 'nL0', ...richestFirst].find((name) => dimensions.has(name)) ?? '';
  const y = [param('y'), 'mL0', ...richestFirst].find((name) => dimensions.has(name) && name !== x) ?? '';
  const [across, down] = [x, y].map((name) => (dimensions.get(name) ?? []).map(String));
  const place = (/** @type {Row} */ row) => [
    across.indexOf(String(row.fields.get(x))),
    down.indexOf(String(row.fields.get(y))),
  ];
  // The slowest come first, so each cell keeps its fastest.
  const cells = [
    ...new Map(shown.filter((row) => !place(row).includes(-1)).map((row) => [place(row).join(), row])).values(),
  ];
  const data = cells.map((row) => ({
    value: [...place(row), Math.log(timeOf(row, basis))],
    tip: `${duration(timeOf(row, basis))} ${basis}\n${summaryOf(row.config)}`,
    open: picker(scene.rows, row),
    label: { formatter: () => duration(timeOf(row, basis)) },
  }));
  const label = {
    show: across.length <= 11 && down.length <= 14,
    fontSize: 10.5,
    fontStyle: basis === 'predicted' ? 'italic' : 'normal',
  };
  return [
    h(
      'div.row',
      paramSelect('Across', 'x', names, x),
      paramSelect(
        'Up',
        'y',
        names.filter((name) => name !== x),
        y,
      ),
      basisMenu,
    ),
    chart(
      `Heat map of ${basis} time over ${x} and ${y}`,
      () => ({
        grid: { top: 30 },
        xAxis: axis(x, { type: 'category', data: across }),
        yAxis: axis(y, { type: 'category', data: down }),
        visualMap: colourScale(
          cells.map((row) => timeOf(row, basis)),
          2,
          basis,
        ),
        series: { type: 'heatmap', data, label, itemStyle: { borderColor: colour('surface'), borderWidth: 2 } },
      }),
      HEIGHT,
    ),
    note(
      `Each cell has the fastest of the ${count(shown.length, `${basis} option`)} charted. An empty cell has none of them, which does not make it invalid.`,
    ),
  ];
}

/** @param {Scene} scene */
async function parallelCoordinates(scene) {
  const { basis, shown, dimensions, basisMenu } = await survey(scene);
  if (dimensions.size < 2) return tooFew();
  const times = shown.map((row) => timeOf(row, basis));
  const data = shown.map((row, i) => ({
    value: [...[...dimensions.keys()].map((name) => row.fields.get(name)?.toString()), Math.log(times[i])],
    tip: `${duration(times[i])} ${basis}\n${summaryOf(row.config)}`,
    open: picker(scene.rows, row),
  }));
  const isCrowded = dimensions.size > 7;
  /** @param {string} name @param {number} dim @param {Record<string, unknown>} settings */
  const upright = (name, dim, settings) =>
    axis(name, {
      dim,
      nameLocation: 'start',
      nameGap: isCrowded && dim % 2 ? 26 : 12,
      splitLine: { show: false },
      ...settings,
    });
  const logTime = {
    min: 'dataMin',
    max: 'dataMax',
    formatter: (/** @type {number} */ value) => duration(Math.exp(value)),
  };
  return [
    basisMenu,
    chart(
      `Parallel coordinates of ${count(shown.length, `${basis} option`)}`,
      () => ({
        parallel: { left: 44, right: 70, top: 40, bottom: 44 },
        parallelAxis: [
          ...[...dimensions].map(([name, values], dim) =>
            upright(name, dim, { type: 'category', data: values.map(String) }),
          ),
          upright('time', dimensions.size, logTime),
        ],
        visualMap: colourScale(times, dimensions.size, basis),
        series: {
          type: 'parallel',
          data,
          progressive: 0,
          lineStyle: { width: 1.2, opacity: 0.55 },
          inactiveOpacity: 0.03,
        },
      }),
      HEIGHT + 30,
    ),
    note(`A line for each of ${count(shown.length, `${basis} option`)}. Drag along an axis to keep a range.`),
  ];
}

/** @param {Scene} scene */
function ranking({ rows }) {
  const shown = filtered(rows).filter((row) => !row.wrong_result && bestKnown(row)[0] !== null);
  if (shown.length === 0) return empty('Nothing to chart', 'No option here has a time.');
  const platforms = [...new Set(shown.map((row) => row.platform))];
  /** @param {Basis} basis */
  const points = (basis) =>
    shown
      .filter((row) => bestKnown(row)[1] === basis)
      .map((row) => ({
        value: [timeOf(row, basis), platforms.indexOf(row.platform)],
        tip: `#${row.rank}: ${duration(timeOf(row, basis))} ${basis}\n${summaryOf(row.config)}`,
        open: picker(rows, row),
      }));
  return [
    chart(
      'The time of each option, by platform',
      () => ({
        xAxis: timeAxis(
          '',
          shown.map((row) => bestKnown(row)[0] ?? 0),
        ),
        yAxis: axis('', { type: 'category', data: platforms, inverse: true, jitter: 34 }),
        series: [dots('predicted', points('predicted')), dots('measured', points('measured'))],
      }),
      60 + 70 * platforms.length,
    ),
    basisKey(),
  ];
}

/** @param {Scene} scene */
function agreement({ list, rows }) {
  const points = filtered(rows).flatMap((row) =>
    row.platform === list.platform && row.measured && row.predicted_us
      ? {
          measuredUs: row.measured.median_us,
          predictedUs: row.predicted_us,
          label: summaryOf(row.config),
          open: picker(rows, row),
        }
      : [],
  );
  if (points.length === 0)
    return empty(
      'No option has both times',
      list.why_no_predictions ?? 'Post a timing to see how close the model comes.',
    );
  return [agreementChart(points), note('On the dashed line the model is exact. Below it, the model is too hopeful.')];
}

/** @param {Scene} scene */
async function history({ workload, list }) {
  /** @type {Api.History} */
  const { buckets } = await get(`/workloads/${workload.id}/history`, { platform: list.platform, env: param('env') });
  if (!buckets.some((bucket) => bucket.min_us))
    return empty('No timings yet', 'They will show here in order of arrival.');
  let told = 0;
  const steps = buckets.map((bucket) => ({ told: (told += bucket.results), us: bucket.min_us, at: bucket.until }));
  const grain = buckets[0].results > 1 ? `Each dot is the fastest of ${count(buckets[0].results, 'result')}. ` : '';
  return [progressChart(steps), note(`${grain}The line is the best so far.`)];
}

const CHARTS = [
  { name: 'times', label: 'Times', draw: ranking },
  { name: 'heat', label: 'Heat map', draw: heatMap },
  { name: 'parallel', label: 'Parallel coordinates', draw: parallelCoordinates },
  { name: 'agreement', label: 'Predicted against measured', draw: agreement },
  { name: 'history', label: 'History', draw: history },
];

/** The platform that a view of just one shows. @param {Api.Options[]} lists */
export function focusOf(lists) {
  const list = lists.find(({ platform }) => platform === param('on')) ?? lists[0];
  return {
    list,
    menu:
      lists.length > 1 &&
      paramSelect(
        'On',
        'on',
        lists.map(({ platform }) => platform),
        list.platform,
      ),
  };
}

/** @param {Api.Workload} workload @param {Api.Options[]} lists @param {Row[]} rows */
export function chartsCard(workload, lists, rows) {
  const current = () => CHARTS.find(({ name }) => name === param('chart')) ?? CHARTS[0];
  const tools = [
    region(['chart', 'on'], () => current().draw !== ranking && focusOf(lists).menu),
    segments(
      'Chart',
      'chart',
      CHARTS.map(({ name, label }) => [name, label]),
    ),
  ];
  return card(
    'Charts',
    { tools },
    region(['chart', 'on', 'x', 'y', 'basis', 'filter', 'show'], () =>
      current().draw({ workload, list: focusOf(lists).list, rows }),
    ),
  );
}
