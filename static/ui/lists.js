// The server's lists as tables, shared by the views that show them.
import { get } from '../lib/api.js';
import { summaryOf } from '../lib/config.js';
import { h } from '../lib/dom.js';
import { count, duration, number, pairs, percent } from '../lib/format.js';
import { countParam, href, setParams, workloadHref } from '../lib/route.js';
import { button } from './controls.js';
import { gauge, time } from './figures.js';
import { badge, clipped, link, status, when } from './layout.js';
import { table } from './table.js';

/** @typedef {import('../lib/dom.js').Child} Child */

const BATCH = 300;

/**
 * The start of a list, as far as `KEY.rows` in the address asks, and a line that offers more.
 * @template [Reply=any]
 * @param {string} path @param {string} key @param {import('../lib/route.js').Query} query
 * @returns {Promise<Reply>}
 */
export async function loadList(path, key, query = {}) {
  const wanted = countParam(`${key}.rows`, BATCH) || BATCH;
  const list = await get(path, { ...query, limit: wanted });
  for (let cursor = list.next; cursor && list[key].length < wanted;) {
    const page = await get(path, { ...query, limit: wanted - list[key].length, cursor });
    list[key].push(...page[key]);
    cursor = page.next;
  }
  const more =
    list[key].length < list.total &&
    h(
      'div.pager.row.spread',
      `Sorting and filters cover the first ${number(list[key].length)} of ${number(list.total)}.`,
      button('Load more', () => setParams({ [`${key}.rows`]: 4 * wanted }), { class: 'small' }),
    );
  return { ...list, more };
}

/** A plan's total counts as measured only when all of it is. @param {Api.PlanSummary} plan */
export const planTime = (plan) =>
  plan.kernel_count
    ? time(plan.time_us, plan.measured_share === 1 ? 'measured' : 'predicted')
    : h('span.muted', 'no kernels');

/** @param {Api.Graph} graph */
export const graphSize = (graph) => (graph.is_model ? "a model's config" : count(graph.node_count, 'node'));

/** @param {Api.PlanSummary} plan */
export const planSettings = ({ dims, dtype, tp, ep, quant }) =>
  [pairs(dims), tp && `tp=${tp}`, ep && `ep=${ep}`, dtype, quant].filter(Boolean).join(', ');

/** Across chips, with a plan's dimensions and type. @param {Api.PlanSummary} plan @param {string[]} platform */
export const compareHref = ({ graph, dims, dtype, tp, ep, quant }, platform) =>
  href('/compare', { graph, platform, dim: Object.entries(dims).map((pair) => pair.join('=')), dtype, tp, ep, quant });

/** @param {Api.PlanSummary[]} rows @param {Child} empty */
export const plansTable = (rows, empty) =>
  table({
    name: 'Plans',
    key: 'plans',
    rows,
    empty,
    columns: [
      {
        label: 'Platform',
        value: (plan) => plan.platform,
        cell: (plan) => link(href(`/plans/${plan.id}`), plan.platform),
      },
      { label: 'Planned for', value: planSettings },
      { label: 'Time', kind: 'numeric', value: (plan) => plan.time_us, cell: planTime },
      {
        label: 'Measured',
        kind: 'numeric',
        value: (plan) => plan.measured_share,
        cell: (plan) => percent(plan.measured_share),
      },
      {
        label: 'Headroom',
        kind: 'numeric',
        value: (plan) => plan.headroom_us,
        cell: (plan) => duration(plan.headroom_us),
      },
      { label: 'Kernels', kind: 'numeric', value: (plan) => plan.kernel_count },
      { label: 'Unplanned', kind: 'numeric', value: (plan) => plan.unplanned_count },
      {
        label: 'Made',
        value: (plan) => plan.created_at,
        cell: (plan) => [when(plan.created_at), ' ', plan.stale && badge('out of date')],
      },
    ],
  });

/** The newest plan of a graph on each of its platforms, by name. @param {Api.Graph} graph @param {Api.PlanSummary[]} plans Newest first. */
const latestPlans = (graph, plans) =>
  [
    ...new Map(
      plans
        .filter((plan) => plan.graph === graph.id)
        .reverse()
        .map((plan) => [plan.platform, plan]),
    ).values(),
  ].sort((a, b) => a.platform.localeCompare(b.platform));

/** @param {Api.Graph[]} graphs @param {Api.PlanSummary[]} plans @param {Child} empty */
export function graphsTable(graphs, plans, empty) {
  const rows = graphs.map((graph) => ({ ...graph, plans: latestPlans(graph, plans) }));
  /** @param {Api.PlanSummary} plan */
  const planLine = (plan) =>
    h(
      'div.row.spread',
      link(href(`/plans/${plan.id}`), plan.platform),
      h(
        'span',
        plan.stale && [badge('out of date'), ' '],
        plan.unplanned_count > 0 && [badge(`${number(plan.unplanned_count)} unplanned`), ' '],
        planTime(plan),
      ),
    );
  return table({
    name: 'Graphs',
    key: 'graphs',
    rows,
    empty,
    pageSize: 10,
    columns: [
      {
        label: 'Graph',
        value: (graph) => graph.name,
        cell: (graph) => link(href(`/graphs/${graph.id}`), h('strong', clipped(graph.name, 260))),
      },
      {
        label: 'Nodes',
        kind: 'numeric',
        value: (graph) => graph.node_count,
        cell: (graph) => (graph.is_model ? 'by plan' : number(graph.node_count)),
      },
      {
        label: 'Latest plans',
        cell: (graph) =>
          graph.plans.length
            ? graph.plans.slice(0, 4).map(planLine)
            : link(href(`/graphs/${graph.id}`), 'See or make its plans'),
      },
      {
        label: 'Across chips',
        cell: ({ plans: [first, ...rest] }) =>
          first &&
          link(compareHref(first, rest.length ? [first, ...rest].map((plan) => plan.platform) : []), 'Compare'),
      },
      { label: 'Added', value: (graph) => graph.created_at, cell: (graph) => when(graph.created_at) },
    ],
  });
}

/** @param {Api.Workload} workload */
export const resultCount = (workload) => workload.measured_on.reduce((sum, series) => sum + series.results, 0);
/** @param {Api.Workload} workload */
const measuredPlatforms = (workload) => [...new Set(workload.measured_on.map(({ platform }) => platform))];

/** @param {Api.Workload[]} rows @param {Child} empty @param {(id: string) => string} hrefOf */
export function workloadsTable(rows, empty, hrefOf = workloadHref) {
  return table({
    name: 'Workloads',
    key: 'workloads',
    rows,
    empty,
    pageSize: 18,
    columns: [
      {
        label: 'Workload',
        value: (workload) => workload.title,
        cell: (workload) => link(hrefOf(workload.id), clipped(workload.title, 420)),
      },
      { label: 'Id', cell: (workload) => h('code.muted', workload.id.slice(0, 8)) },
      { label: 'Kind', value: (workload) => workload.kind },
      { label: 'Results', kind: 'numeric', value: resultCount, cell: (workload) => number(resultCount(workload)) },
      { label: 'Measured on', cell: (workload) => clipped(measuredPlatforms(workload).join(', '), 260) },
      { label: 'Added', value: (workload) => workload.created_at, cell: (workload) => when(workload.created_at) },
    ],
  });
}

/** @param {Api.Study} study */
export const studyTitle = (study) => study.name ?? study.title ?? `A plan's ${count(study.workload_count, 'workload')}`;
/** @param {Api.Study} study */
export const studyProgress = (study) =>
  gauge(study.told / study.budget, `${number(study.told)} of ${number(study.budget)}`);

/** @param {Api.Study[]} rows @param {Child} empty */
export const studiesTable = (rows, empty) =>
  table({
    name: 'Studies',
    key: 'studies',
    rows,
    empty,
    columns: [
      {
        label: 'Study',
        value: studyTitle,
        cell: (study) => link(href(`/studies/${study.id}`), clipped(studyTitle(study), 420)),
      },
      { label: 'Platform', value: (study) => study.platform },
      { label: 'State', value: (study) => study.state, cell: (study) => status(study.state) },
      { label: 'Trials', value: (study) => study.told, cell: studyProgress },
      { label: 'Failed', kind: 'numeric', value: (study) => study.failed },
      {
        label: 'Best',
        kind: 'numeric',
        value: (study) => study.best?.measured.median_us,
        cell: (study) => time(study.best?.measured.median_us, 'measured'),
      },
      { label: 'Started', value: (study) => study.created_at, cell: (study) => when(study.created_at) },
    ],
  });

/** @param {Api.ProposalSummary} proposal */
export const proposalBadges = (proposal) => [
  status(proposal.state),
  proposal.flags.map(({ flag, detail }) => status(flag, detail)),
];

/** @param {Api.ProposalSummary[]} rows @param {Child} empty */
export const proposalsTable = (rows, empty) =>
  table({
    name: 'Proposals',
    key: 'proposals',
    rows,
    empty,
    columns: [
      {
        label: 'Proposal',
        value: (proposal) => Number(proposal.id),
        cell: ({ id, workload_title }) => link(href(`/proposals/${id}`), clipped(`#${id} ${workload_title}`, 280)),
      },
      { label: 'Platform', value: (proposal) => proposal.platform },
      { label: 'Config', cell: (proposal) => clipped(summaryOf(proposal.config), 275) },
      { label: 'State', value: (proposal) => proposal.state, cell: proposalBadges },
      { label: 'Reason', cell: (proposal) => clipped(proposal.reason, 220) },
      rows.some((proposal) => proposal.author) && { label: 'By', value: (proposal) => proposal.author },
      { label: 'Opened', value: (proposal) => proposal.created_at, cell: (proposal) => when(proposal.created_at) },
    ],
  });
