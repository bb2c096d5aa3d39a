// One plan: where its time goes, and what to tune first.
import { apiUrl, get, post } from '../lib/api.js';
import { summaryOf } from '../lib/config.js';
import { h } from '../lib/dom.js';
import { bytes, count, duration, metric, number, percent, times } from '../lib/format.js';
import { go, href, param, workloadHref } from '../lib/route.js';
import { needs } from '../lib/session.js';
import { deleteButton, tuneButton } from '../ui/actions.js';
import { button, copyButton, searchBox } from '../ui/controls.js';
import { basisKey, bestKnown, gauge, time } from '../ui/figures.js';
import {
  badge,
  card,
  clipped,
  empty,
  heading,
  link,
  linkButton,
  note,
  notice,
  stats,
  status,
  when,
} from '../ui/layout.js';
import { compareHref, planSettings, planTime } from '../ui/lists.js';
import { USUAL_PLATFORMS } from '../ui/platform-picker.js';
import { refreshView, region } from '../ui/region.js';
import { table } from '../ui/table.js';
import { fusedGraph } from './plan/fused-graph.js';
import { roofline } from './plan/roofline.js';
import { timeline } from './plan/timeline.js';

const WORTH_TUNING = 5;

/** The workload opens with the plan's chip first, beside one of the other generation. @param {Api.Plan} plan @param {Api.Group} group @param {number} width */
const kernelLink = (plan, group, width) =>
  link(workloadHref(group.workload, besideOthers(plan)), clipped(group.title, width));
/** @param {Api.Plan} plan */
const besideOthers = ({ platform }) =>
  USUAL_PLATFORMS.includes(platform) ? [...new Set([platform, ...USUAL_PLATFORMS])] : [platform];

/** @param {Api.Plan} plan */
function totals(plan) {
  const { baselines, memory } = plan;
  const overflows = memory.capacity_bytes !== null && memory.peak_bytes > memory.capacity_bytes;
  return stats([
    [
      'Time',
      planTime(plan),
      plan.unplanned_count ? `${count(plan.unplanned_count, 'node')} left out` : metric(plan.macs, 'MAC'),
    ],
    ['Measured', percent(plan.measured_share), plan.measured_share < 1 ? 'the rest is predicted' : 'of that time'],
    ['Kernels', number(plan.kernel_count), `${number(plan.group_count)} distinct`],
    baselines.searched_us > 0 && ['Gain from fusion', times(baselines.unfused_us / baselines.searched_us), 'predicted'],
    ['Headroom', duration(plan.headroom_us), 'the most tuning can save'],
    [
      'Peak memory',
      [bytes(memory.peak_bytes), ' ', overflows && badge('does not fit', 'bad')],
      memory.capacity_bytes && `of ${bytes(memory.capacity_bytes)}`,
    ],
    plan.model && [
      'Weights',
      bytes(memory.weight_bytes ?? 0),
      `on this rank, with ${bytes(memory.cache_bytes ?? 0)} of cache`,
    ],
    plan.model && ['Parameters', `${number((plan.parameters ?? 0) / 1e6)} million`, plan.model.family],
  ]);
}

/** @param {Api.Plan} plan */
function kernelsTable(plan) {
  const wanted = param('q').toLowerCase();
  const named = new Set(
    plan.kernels
      .filter(({ nodes }) => nodes.some((node) => node.toLowerCase().includes(wanted)))
      .map(({ group }) => group),
  );
  const rows = plan.groups
    .filter((group, i) => named.has(i) || group.title.toLowerCase().includes(wanted))
    .sort((a, b) => b.total_us - a.total_us);
  return table({
    name: 'Kernels',
    key: 'kernels',
    rows,
    pageSize: 10,
    empty: empty(
      'No kernels',
      wanted
        ? 'No kernel or node has that in its name.'
        : 'No node of this graph could be planned. The reasons are below.',
    ),
    columns: [
      { label: 'Kernel', value: (group) => group.title, cell: (group) => kernelLink(plan, group, 330) },
      {
        label: 'Share of time',
        value: (group) => group.share,
        cell: (group) => gauge(group.share / rows[0].share, percent(group.share), bestKnown(group)[1]),
      },
      { label: 'Runs', kind: 'numeric', value: (group) => group.count },
      { label: 'Each', kind: 'numeric', value: (group) => group.time_us, cell: (group) => time(...bestKnown(group)) },
      {
        label: 'Tile',
        cell: (group) =>
          h(
            'div.row.unbroken',
            copyButton('Copy', `the tile of ${group.title}`, group.python ?? JSON.stringify(group.config), {
              class: 'small',
              'data-key': `copy-${group.workload}`,
            }),
            clipped(summaryOf(group.config), 262),
          ),
      },
      {
        label: 'Tile from',
        value: (group) => group.source,
        cell: (group) => [
          status(group.source),
          !!group.violations?.length && status('invalid', group.violations[0].detail),
        ],
      },
      { label: 'Bound', value: (group) => group.bound },
      {
        label: 'Roofline',
        kind: 'numeric',
        hint: 'The share of its roofline that it reaches',
        value: (group) => group.roofline_us / group.time_us,
        cell: (group) => percent(group.roofline_us / group.time_us),
      },
      {
        label: 'Headroom',
        kind: 'numeric',
        hint: 'Time above launch and roofline, over all runs',
        value: (group) => group.headroom_us,
        cell: (group) => duration(group.headroom_us),
      },
    ],
  });
}

/** @param {Api.Plan} plan */
function worthTuning(plan) {
  const groups = plan.groups
    .filter((group) => group.headroom_us > 0)
    .sort((a, b) => b.headroom_us - a.headroom_us)
    .slice(0, WORTH_TUNING);
  if (groups.length === 0) return note('No kernel is above its roofline.');
  return h(
    'ol.feed',
    groups.map((group) =>
      h(
        'li',
        kernelLink(plan, group, 370),
        h(
          'div.muted.small',
          `Up to ${duration(group.headroom_us)}, or ${percent(group.headroom_us / plan.time_us)} of the plan · ${group.measured ? 'measured' : 'not measured yet'}`,
        ),
      ),
    ),
  );
}

/** @param {Api.Plan} plan */
const leftovers = ({ unplanned, not_fused }) => [
  unplanned.length > 0 &&
    card(
      `Unplanned: ${count(unplanned.length, 'node')}, left out of every total`,
      { flush: true },
      table({
        name: 'Unplanned nodes',
        key: 'unplanned',
        rows: unplanned,
        pageSize: 8,
        columns: [
          { label: 'Node', value: (row) => row.node, cell: (row) => clipped(row.node) },
          { label: 'Operator', value: (row) => row.op },
          { label: 'Why', kind: 'wrap', value: (row) => row.why },
        ],
      }),
    ),
  not_fused.length > 0 &&
    card(
      'Why neighbours were not fused',
      { flush: true },
      table({
        name: 'Pairs not fused',
        key: 'unfused',
        rows: not_fused,
        pageSize: 8,
        columns: [
          { label: 'Producer', value: (row) => row.producer, cell: (row) => clipped(row.producer, 240) },
          { label: 'Consumer', value: (row) => row.consumer, cell: (row) => clipped(row.consumer, 240) },
          { label: 'Rule', value: (row) => row.rule, cell: (row) => h('code', row.rule) },
          { label: 'Why', kind: 'wrap', value: (row) => row.why },
        ],
      }),
    ),
];

/** @param {string} id */
function staleNotice(id) {
  async function replan() {
    /** @type {Api.PlanSummary} */
    const plan = await post(`/plans/${id}/replan`, undefined, { view: 'summary' });
    if (plan.id === id) refreshView();
    else go(href(`/plans/${plan.id}`));
  }
  return notice(
    h(
      'div.row.spread',
      'Results or choices have changed since this plan was made.',
      button('Plan again', replan, needs('tuner')),
    ),
  );
}

/** @param {string} id */
export async function render(id) {
  /** @type {[Api.Plan, Api.PlanSummary]} */
  const [plan, { stale }] = await Promise.all([get(`/plans/${id}`, { view: 'compact' }), get(`/plans/${id}/status`)]);
  /** @type {Api.Platform} */
  const platform = await get(`/platforms/${encodeURIComponent(plan.platform)}`);
  const graphHref = href(`/graphs/${plan.graph}`);
  /** @param {string} label @param {string} address @param {string} suffix */
  const download = (label, address, suffix) =>
    h('a.button', { href: address, download: `${plan.graph_name}${suffix}` }, label);
  return [
    heading(
      `${plan.graph_name} on ${plan.platform}`,
      [link(graphHref, 'All plans of this graph'), planSettings(plan), when(plan.created_at)],
      [
        deleteButton(`/plans/${id}`, 'this plan', 'The graph, its results and its choices stay.', graphHref),
        download('Python file', apiUrl('/exports/python', { plan: id }), '_tiles.py'),
        download('Lock file', apiUrl('/exports/lock', { plan: id }), '.lock.json'),
        download('Trace', apiUrl(`/plans/${id}/trace`), '.trace.json'),
        linkButton(compareHref(plan, [...new Set([plan.platform, ...USUAL_PLATFORMS])]), 'Compare platforms'),
        plan.kernel_count > 0 && tuneButton({ plan: id }),
      ],
    ),
    stale && staleNotice(id),
    totals(plan),
    plan.model?.notes.map((note) => h('p.muted', note)),
    card(
      'Kernels by share of time',
      { flush: true, tools: [basisKey(), searchBox('Filter by kernel or node', 'q')] },
      region(['q'], () => kernelsTable(plan)),
    ),
    plan.kernel_count > 0 && [
      h('div.with-side', timeline(plan, platform), card('Most worth tuning', { flush: true }, worthTuning(plan))),
      h('div.halves', fusedGraph(plan), roofline(plan, platform)),
    ],
    leftovers(plan),
  ];
}
