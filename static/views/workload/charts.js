// A workload's options as charts. The filter of the table applies to them too.
import { get } from '../../lib/api.js';
import { dimensionsOf, summaryOf } from '../../lib/config.js';
import { currentContext } from '../../lib/context.js';
import { h } from '../../lib/dom.js';
import { count, duration } from '../../lib/format.js';
import { t, words } from '../../lib/messages.js';
import { param, setParams } from '../../lib/route.js';
import { colour } from '../../lib/theme.js';
import { agreementChart, axis, chart, dots, progressChart, timeAxis } from '../../ui/chart.js';
import { paramSelect, segments } from '../../ui/controls.js';
import { basisKey, bestKnown, observedBasis, timeText } from '../../ui/figures.js';
import { card, empty, note } from '../../ui/layout.js';
import { region } from '../../ui/region.js';
import { SCENE_KEYS, isShown, rowsOf } from './scene.js';

/** @typedef {import('./scene.js').Row} Row */
/** @typedef {import('../../ui/figures.js').Basis} Basis */
/** @typedef {import('./scene.js').Scene & {list: Api.Options}} Scene `list` is that of the platform in focus. */

const MOST_MEASURED = 1000;
const SURVEY_SIZE = 300;
const HEIGHT = 320;

/** @param {Row} row */
const isCharted = ({ wrong_result, marks }) => !wrong_result && !marks.includes('implausible');
/** @param {Row} row @param {Basis} basis */
const timeOf = (row, basis) =>
  (!isCharted(row) ? null : basis === 'predicted' ? row.predicted_us : row.measured?.median_us) ?? 0;
/** @param {Row[]} rows @param {Row} row Only an option of the table can be selected. */
const picker = (rows, { key }) => (rows.some((row) => row.key === key) ? () => setParams({ pick: key }) : undefined);
const tooFew = () =>
  empty(
    t`Too few options to chart`,
    t`This needs timed options that differ in at least two fields. Loosen the filter, or measure more.`,
  );

/** The listed options, and others from all over the space. Measurements and predictions never share a colour scale. @param {Scene} scene */
async function survey({ workload, list, rows, where }) {
  const query = {
    platform: list.platform,
    ...currentContext(),
    where,
    survey: true,
    predicted: SURVEY_SIZE,
    limit: MOST_MEASURED,
  };
  const spread = rowsOf(await get(`/workloads/${workload.id}/options`, query), list).filter(isShown);
  const observed = observedBasis(list.simulated);
  const all = [
    ...new Map(
      [...spread, ...rows.filter((row) => row.platform === list.platform)].map((row) => [row.key, row]),
    ).values(),
  ];
  const timed = (/** @type {Basis} */ basis) => all.filter((row) => timeOf(row, basis) > 0);
  /** @type {Basis[]} */
  const order = timed(observed).length >= 4 ? [observed, 'predicted'] : ['predicted', observed];
  const bases = order.filter((basis) => timed(basis).length > 1);
  const basis = bases.find((name) => name === param('basis')) ?? bases[0] ?? observed;
  const shown = timed(basis).sort((a, b) => timeOf(b, basis) - timeOf(a, basis));
  const dimensions = new Map(
    [...dimensionsOf(shown.map((row) => row.fields))].filter(([, values]) => values.length > 1),
  );
  return {
    basis,
    shown,
    dimensions,
    basisMenu:
      bases.length > 1 &&
      paramSelect(
        t`Colour by`,
        'basis',
        bases.map((name) => [name, words(name)]),
        basis,
      ),
  };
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
    text: [timeText(most, basis), duration(least)],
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
    tip: `${timeText(timeOf(row, basis), basis)}\n${summaryOf(row.config)}`,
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
      paramSelect(t`Across`, 'x', names, x),
      paramSelect(
        t`Up`,
        'y',
        names.filter((name) => name !== x),
        y,
      ),
      basisMenu,
    ),
    chart(
      t`Heat map of ${words(basis)} time over ${x} and ${y}`,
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
      t`Each cell has the fastest of the ${count(shown.length, 'option')} charted. An empty cell has none of them, which does not make it invalid.`,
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
    tip: `${timeText(times[i], basis)}\n${summaryOf(row.config)}`,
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
      t`Parallel coordinates of ${count(shown.length, 'option')}`,
      () => ({
        parallel: { left: 44, right: 70, top: 40, bottom: 44 },
        parallelAxis: [
          ...[...dimensions].map(([name, values], dim) =>
            upright(name, dim, { type: 'category', data: values.map(String) }),
          ),
          upright(t`Time`, dimensions.size, logTime),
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
    note(t`A line for each of ${count(shown.length, 'option')}. Drag along an axis to keep a range.`),
  ];
}

/** @param {Scene} scene */
function ranking({ rows, list }) {
  const observed = observedBasis(list.simulated);
  const shown = rows.filter((row) => isCharted(row) && bestKnown(row)[0] !== null);
  if (shown.length === 0) return empty(t`Nothing to chart`, t`No option here has a time.`);
  const platforms = [...new Set(shown.map((row) => row.platform))];
  /** @param {Basis} basis */
  const points = (basis) =>
    shown
      .filter((row) => bestKnown(row)[1] === basis)
      .map((row) => ({
        value: [timeOf(row, basis), platforms.indexOf(row.platform)],
        tip: `#${row.rank}: ${timeText(timeOf(row, basis), basis)}\n${summaryOf(row.config)}`,
        open: picker(rows, row),
      }));
  return [
    chart(
      t`The time of each option, by platform`,
      () => ({
        xAxis: timeAxis(
          '',
          shown.map((row) => bestKnown(row)[0] ?? 0),
        ),
        yAxis: axis('', { type: 'category', data: platforms, inverse: true, jitter: 34 }),
        series: [dots('predicted', points('predicted')), dots(observed, points(observed))],
      }),
      60 + 70 * platforms.length,
    ),
    basisKey(observed),
  ];
}

/** @param {Scene} scene */
function agreement({ list, rows }) {
  const points = rows.flatMap((row) =>
    row.platform === list.platform && isCharted(row) && row.measured && row.predicted_us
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
      t`No option has both times`,
      list.why_no_predictions ?? t`Post a timing to see how close the model comes.`,
    );
  return [
    agreementChart(points, observedBasis(list.simulated)),
    note(t`On the dashed line the model is exact. Below it, the model is too hopeful.`),
  ];
}

/** @param {Scene} scene */
async function history({ workload, list }) {
  const { buckets } = await get(`/workloads/${workload.id}/history`, { platform: list.platform, ...currentContext() });
  if (!buckets.some((bucket) => bucket.min_us))
    return empty(t`No timings yet`, t`They will show here in order of arrival.`);
  let told = 0;
  const steps = buckets.map((bucket) => ({ told: (told += bucket.results), us: bucket.min_us, at: bucket.until }));
  const grain = buckets[0].results > 1 && t`Each dot is the fastest of ${count(buckets[0].results, 'result')}.`;
  return [progressChart(steps, observedBasis(list.simulated)), note([grain, ' ', t`The line is the best so far.`])];
}

const CHARTS = [
  { name: 'times', label: t`Times`, draw: ranking },
  { name: 'heat', label: t`Heat map`, draw: heatMap },
  { name: 'parallel', label: t`Parallel coordinates`, draw: parallelCoordinates },
  { name: 'agreement', label: t`Predicted against measured`, draw: agreement },
  { name: 'history', label: t`History`, draw: history },
];

/** The platform that a view of just one shows. @param {Api.Options[]} lists */
export function focusOf(lists) {
  const list = lists.find(({ platform }) => platform === param('on')) ?? lists[0];
  return {
    list,
    menu:
      lists.length > 1 &&
      paramSelect(
        t`On`,
        'on',
        lists.map(({ platform }) => platform),
        list.platform,
      ),
  };
}

/** @param {Api.Options[]} lists @param {() => Promise<import('./scene.js').Scene>} loadScene */
export function chartsCard(lists, loadScene) {
  const current = () => CHARTS.find(({ name }) => name === param('chart')) ?? CHARTS[0];
  const tools = [
    region(['chart', 'on'], () => current().draw !== ranking && focusOf(lists).menu),
    segments(
      t`Chart`,
      'chart',
      CHARTS.map(({ name, label }) => [name, label]),
    ),
  ];
  return card(
    t`Charts`,
    { tools },
    region(['chart', 'on', 'x', 'y', 'basis', ...SCENE_KEYS], async () => {
      const scene = await loadScene();
      if (scene.refusals.length) return note(t`Mend the filter to see the charts.`);
      const { draw } = current();
      const leavesOut = draw !== history && !scene.rows.every(isCharted);
      return [
        await draw({ ...scene, list: focusOf(lists).list }),
        leavesOut && note(t`Wrong results and implausible times are left out.`),
      ];
    }),
  );
}
