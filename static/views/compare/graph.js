// One graph's plans on several chips: totals, kernel by kernel, and where the fusion differs.
import { ApiError, get, orRefusal, post } from '../../lib/api.js';
import { summaryOf } from '../../lib/config.js';
import { h } from '../../lib/dom.js';
import { bytes, count, duration, number, percent, times } from '../../lib/format.js';
import { href, param, params, setParams } from '../../lib/route.js';
import { can } from '../../lib/session.js';
import { form } from '../../ui/controls.js';
import { basisKey, bestKnown, gauge, time } from '../../ui/figures.js';
import { card, clipped, empty, heading, link, note, notice } from '../../ui/layout.js';
import { planTime } from '../../ui/lists.js';
import { modelSettingsOf, planFields, planSettingsOf } from '../../ui/plan-form.js';
import { chosenPlatforms, plannable, platformPicker } from '../../ui/platform-picker.js';
import { matrix, table } from '../../ui/table.js';

/** @typedef {import('../../ui/plan-form.js').Settings} Settings */

/** A stored plan if a current one fits, and otherwise a new one. @param {Api.Graph} graph @param {string} platform @param {Settings} settings @returns {Promise<Api.Plan | Error>} */
async function planOn(graph, platform, { dims, dtype, tp, ep, quant }) {
  /** @type {Api.Page<'plans', Api.PlanSummary>} */
  const { plans } = await get('/plans', { graph: graph.id, platform });
  const stored = plans.find(
    (plan) =>
      plan.dtype === (dtype ?? null) &&
      plan.tp === tp &&
      plan.ep === ep &&
      plan.quant === quant &&
      graph.dims.every((name) => plan.dims[name] === dims[name]),
  );
  if (stored && !(stored.stale && can('tuner'))) return get(`/plans/${stored.id}`, { view: 'compact' });
  if (!can('tuner')) return new Error(`${platform} has no such plan yet, and making one needs the tuner role.`);
  const plan = await orRefusal(
    post('/plans', { graph: graph.id, platform, dims, dtype, tp, ep, quant }, { view: 'compact' }),
  );
  return plan instanceof ApiError ? new Error(`${platform}: ${plan.message}`) : plan;
}

/** @param {Api.Plan[]} plans */
function totals(plans) {
  const longest = Math.max(...plans.map((plan) => plan.time_us));
  /** @param {Api.Plan} plan @param {string} bound */
  const boundShare = (plan, bound) =>
    plan.groups.reduce((sum, group) => sum + (group.bound === bound ? group.share : 0), 0);
  return matrix({
    name: 'Totals',
    items: plans,
    even: true,
    title: (plan) => link(href(`/plans/${plan.id}`), plan.platform),
    rows: [
      { label: 'Time', tall: true, cell: (plan) => h('span.large', planTime(plan)) },
      {
        label: `Over ${plans[0].platform}`,
        cell: (plan) =>
          plans[0].time_us > 0 &&
          gauge(
            plan.time_us / longest,
            times(plan.time_us / plans[0].time_us),
            plan.measured_share === 1 ? 'measured' : 'predicted',
          ),
      },
      { label: 'Measured', cell: (plan) => `${percent(plan.measured_share)} of the time` },
      {
        label: 'Bound',
        cell: (plan) =>
          ['compute', 'memory', 'launch']
            .filter((bound) => boundShare(plan, bound) > 0)
            .map((bound) => `${percent(boundShare(plan, bound))} ${bound}`)
            .join(', '),
      },
      {
        label: 'Kernels',
        mark: true,
        cell: (plan) => `${number(plan.kernel_count)}, ${number(plan.group_count)} distinct`,
      },
      {
        label: 'Unplanned nodes',
        mark: true,
        cell: (plan) => plan.unplanned_count > 0 && number(plan.unplanned_count),
      },
      { label: 'Headroom', cell: (plan) => duration(plan.headroom_us) },
      { label: 'Peak memory', cell: (plan) => bytes(plan.memory.peak_bytes) },
    ],
  });
}

/** The pieces of a kernel that another chip keeps whole tell nothing new. @template {{nodes: string[]}} T @param {T[]} kernels */
function withoutPieces(kernels) {
  const smallestFirst = kernels.toSorted((a, b) => a.nodes.length - b.nodes.length);
  const largestWith = new Map(smallestFirst.flatMap((kernel) => kernel.nodes.map((node) => [node, kernel])));
  return kernels.filter((kernel) => kernel.nodes.some((node) => largestWith.get(node) === kernel));
}

/** Kernels match across plans when they cover the same nodes. @param {Api.Plan[]} plans */
function matchKernels(plans) {
  const byNodes = plans.map((plan) => new Map(plan.kernels.map((kernel) => [JSON.stringify(kernel.nodes), kernel])));
  /** @type {Map<string, {groups: Api.Group[], count: number}>} */
  const shared = new Map();
  /** @type {{nodes: string[], on: string[]}[]} */
  const different = [];
  for (const key of new Set(byNodes.flatMap((kernels) => [...kernels.keys()]))) {
    const indexes = byNodes.map((kernels) => kernels.get(key)?.group ?? -1);
    if (indexes.includes(-1)) {
      different.push({
        nodes: JSON.parse(key),
        on: plans.filter((_, i) => indexes[i] >= 0).map((plan) => plan.platform),
      });
      continue;
    }
    const row = shared.get(indexes.join()) ?? { groups: indexes.map((index, i) => plans[i].groups[index]), count: 0 };
    row.count++;
    shared.set(indexes.join(), row);
  }
  return {
    shared: [...shared.values()].sort((a, b) => b.count * b.groups[0].time_us - a.count * a.groups[0].time_us),
    different: withoutPieces(different),
  };
}

/** @param {Api.Plan[]} plans */
function kernelCards(plans) {
  const { shared, different } = matchKernels(plans);
  const platform = plans.map((plan) => plan.platform);
  /** @typedef {typeof shared[number]} Match */
  const chipColumns = platform.map((label, i) => ({
    label,
    value: (/** @type {Match} */ { groups }) => groups[i].time_us,
    cell: (/** @type {Match} */ { groups }) => [
      h('div', time(...bestKnown(groups[i])), h('span.muted', ` ${groups[i].bound} bound`)),
      h('div.muted.small', clipped(summaryOf(groups[i].config), 300)),
    ],
  }));
  const reasons = plans.flatMap((plan) => plan.not_fused.map((pair) => ({ ...pair, platform: plan.platform })));
  /** @param {string[]} nodes */
  const whySplit = (nodes) =>
    reasons.find(({ producer, consumer }) => nodes.includes(producer) && nodes.includes(consumer));
  return [
    card(
      'Kernels that every chip has',
      { flush: true, tools: h('span.note', 'Open one to try each tile on the other chips') },
      table({
        name: 'Shared kernels',
        key: 'kernels',
        rows: shared,
        pageSize: 10,
        empty: empty('None', 'No kernel covers the same nodes on all of these chips.'),
        columns: [
          {
            label: 'Kernel',
            value: ({ groups }) => groups[0].title,
            cell: ({ groups }) =>
              link(href('/compare', { workload: groups[0].workload, platform }), clipped(groups[0].title, 400)),
          },
          { label: 'Runs', kind: 'numeric', value: (row) => row.count },
          ...chipColumns,
        ],
      }),
    ),
    card(
      different.length ? `Fused differently: ${count(different.length, 'kernel')}` : 'Fusion',
      { flush: true },
      table({
        name: 'Kernels fused differently',
        key: 'fusion',
        rows: different,
        pageSize: 10,
        empty: note('These chips fuse the graph in the same way.'),
        columns: [
          { label: 'Nodes', kind: 'wrap', cell: ({ nodes }) => nodes.join(' + ') },
          { label: 'One kernel on', value: ({ on }) => on.join(', ') },
          {
            label: 'Why not elsewhere',
            kind: 'wrap',
            cell: ({ nodes }) => {
              const reason = whySplit(nodes);
              return reason
                ? `${reason.platform}: ${reason.why}`
                : h('span.muted', 'These nodes are grouped another way there');
            },
          },
        ],
      }),
    ),
  ];
}

/** @param {string} id @param {Api.Platform[]} platforms */
export async function compareGraph(id, platforms) {
  /** @type {Api.Graph} */
  const graph = await get(`/graphs/${encodeURIComponent(id)}`);
  const dims = Object.fromEntries(
    params('dim').map((pair) => [pair.slice(0, pair.lastIndexOf('=')), Number(pair.split('=').at(-1))]),
  );
  const settings = { dims, dtype: param('dtype') || undefined, ...modelSettingsOf(param) };
  const isBound = graph.dims.every((name) => dims[name] >= 0);
  const outcomes = isBound
    ? await Promise.all(chosenPlatforms().map((platform) => planOn(graph, platform, settings)))
    : [];
  const plans = outcomes.flatMap((outcome) => (outcome instanceof Error ? [] : outcome));
  /** @param {Record<string, string>} values */
  const apply = (values) => {
    const { dims: wanted, ...others } = planSettingsOf(graph, values);
    setParams({ dim: Object.entries(wanted).map((pair) => pair.join('=')), ...others });
  };
  return [
    heading(graph.name, [link(href('/compare'), 'Compare platforms'), 'one graph']),
    h(
      'div.row.fields.spread',
      platformPicker(plannable(platforms), chosenPlatforms()),
      form(apply, h('div.row.fields', planFields(graph, settings), h('button', 'Apply'))),
    ),
    !isBound && notice(`Give ${graph.dims.join(' and ')} a size to compare this graph.`),
    outcomes.map((outcome) => outcome instanceof Error && notice(outcome.message, 'bad')),
    plans.length > 0 && [card('Whole graph', { flush: true, tools: basisKey() }, totals(plans)), kernelCards(plans)],
  ];
}
