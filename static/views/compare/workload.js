// One workload's best option on each chip, and how each of those fares on the others.
import { ApiError, get, orRefusal, post } from '../../lib/api.js';
import { editableText, summaryOf } from '../../lib/config.js';
import { h } from '../../lib/dom.js';
import { count, excess, times } from '../../lib/format.js';
import { href, workloadHref } from '../../lib/route.js';
import { snippet } from '../../ui/controls.js';
import { basisKey, bestKnown, time } from '../../ui/figures.js';
import { card, findings, heading, link, linkButton, marksOf, note, status } from '../../ui/layout.js';
import { bufferRows, drawingRows, fieldRows, pipeRows, scheduleRows, timeRows } from '../../ui/option-rows.js';
import { chosenPlatforms, platformPicker, usualPlatformsOf } from '../../ui/platform-picker.js';
import { matrix } from '../../ui/table.js';

/** @typedef {Partial<Api.Option> & {list: Api.Options}} Best */

const RUNNERS_UP = 3;

/** @param {Best} best @param {Best} first */
function headline(best, first) {
  const [[us, basis], [firstUs, firstBasis]] = [bestKnown(best), bestKnown(first)];
  if (us === null) return note(best.list.why_no_predictions ?? 'Nothing has been measured here.');
  const caveat = basis === firstBasis ? '' : `, ${basis} against ${firstBasis}`;
  const ratio =
    best !== first && firstUs && (us < firstUs ? `${times(firstUs / us)} faster` : `${times(us / firstUs)} slower`);
  return h(
    'div.row',
    h('span.large', time(us, basis)),
    status(basis),
    marksOf(best),
    ratio && h('span.muted', ratio + caveat),
  );
}

/** What `config` does on the platform of `host`. @param {Api.Workload} workload @param {Api.Config} config @param {Best} host */
async function visit(workload, config, host) {
  const { platform, options } = host.list;
  const known = options.find((option) => JSON.stringify(option.config) === JSON.stringify(config));
  if (known?.wrong_result) return status('wrong_result');
  if (known?.measured && host.measured) return standing(known.measured.median_us, host.measured.median_us, 'measured');
  if (workload.kind === 'custom' || host.list.why_no_predictions)
    return h('span.muted', `Not among its ${count(options.length, 'fastest measured option')}`);
  /** @type {Api.Check | ApiError} */
  const check = await orRefusal(post('/tilings/check', { workload: workload.id, platform, config }));
  if (check instanceof ApiError) return h('span.muted', check.message);
  if (check.valid)
    return standing(
      check.predicted_us ?? 0,
      Math.min(...options.map((option) => option.predicted_us ?? Infinity)),
      'predicted',
    );
  return h(
    'div.stack.tight',
    h('div', status('invalid')),
    findings(check.violations, 'bad'),
    check.nearest &&
      link(
        href('/check', { workload: workload.id, platform, tile: editableText(check) }),
        `Nearest fix: ${summaryOf(check.nearest.config)}`,
      ),
  );
}

/** @param {number} us @param {number} bestUs @param {import('../../ui/figures.js').Basis} basis */
const standing = (us, bestUs, basis) => [
  time(us, basis),
  h('span.muted', us > bestUs ? ` ${excess(us, bestUs)} on its best` : ' its best'),
];

/** @param {Api.Workload} workload @param {Best[]} bests */
async function portability(workload, bests) {
  const rows = await Promise.all(
    bests.map(async ({ config, list }) => {
      if (!config) return false;
      const cells = await Promise.all(bests.map((host) => visit(workload, config, host)));
      return {
        label: `From ${list.platform}`,
        tall: true,
        cell: (/** @type {Best} */ host) => cells[bests.indexOf(host)],
      };
    }),
  );
  return card(
    "How each chip's best fares on the others",
    { flush: true },
    matrix({
      name: 'Best configs on other platforms',
      items: bests,
      title: ({ list }) => `On ${list.platform}`,
      rows,
      even: true,
    }),
  );
}

/** @param {string} id @param {Api.Platform[]} platforms */
export async function compareWorkload(id, platforms) {
  /** @type {Api.Workload} */
  const workload = await get(`/workloads/${encodeURIComponent(id)}`);
  const chosen = chosenPlatforms(usualPlatformsOf(workload));
  /** @type {Api.Options[]} */
  const lists = await Promise.all(
    chosen.map((platform) =>
      get(`/workloads/${workload.id}/options`, { platform, limit: workload.kind === 'custom' ? 1000 : 200 }),
    ),
  );
  /** @type {Best[]} */
  const items = lists.map((list) => ({
    ...list.options.find((option) => option.best),
    list,
  }));
  /** @param {Best} best */
  const runnersUp = ({ list, config }) =>
    list.options
      .filter((option) => option.config !== config && !option.wrong_result)
      .slice(0, RUNNERS_UP)
      .map((option) => h('div', time(...bestKnown(option)), h('span.muted', ` ${summaryOf(option.config)}`)));
  const title = (/** @type {Best} */ { list }) => link(workloadHref(id, list.platform), list.platform);
  return [
    heading(
      workload.title,
      [link(href('/compare'), 'Compare platforms'), 'one workload'],
      linkButton(workloadHref(id, chosen), 'All options'),
    ),
    platformPicker(platforms, chosen),
    card(
      'Best on each chip',
      { flush: true, tools: basisKey() },
      matrix({
        name: 'Best options',
        items,
        title,
        even: true,
        rows: [
          { label: 'Time', tall: true, cell: (best) => headline(best, items[0]) },
          {
            label: 'Best tile',
            tall: true,
            cell: ({ python, config, list }) =>
              config && snippet(`the best config on ${list.platform}`, python ?? JSON.stringify(config)),
          },
          { label: 'Runners-up', tall: true, cell: runnersUp },
          { label: "Vendor's kernel", cell: ({ list }) => list.vendor && time(list.vendor.median_us, 'measured') },
          ...timeRows,
        ],
      }),
    ),
    items.length > 1 && (await portability(workload, items)),
    card(
      'The best tiles in detail',
      { flush: true },
      matrix({
        name: 'Details',
        items,
        title,
        even: true,
        rows: [
          ...drawingRows(workload),
          ...fieldRows(items, false),
          ...bufferRows(items),
          ...pipeRows(items),
          ...scheduleRows(items),
        ],
      }),
    ),
  ];
}
