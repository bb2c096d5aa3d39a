// A graph and its plans.
import { get } from '../lib/api.js';
import { href } from '../lib/route.js';
import { needs } from '../lib/session.js';
import { deleteButton } from '../ui/actions.js';
import { button, dialog } from '../ui/controls.js';
import { basisKey } from '../ui/figures.js';
import { card, empty, heading, link, linkButton, when } from '../ui/layout.js';
import { compareHref, graphSize, plansTable } from '../ui/lists.js';
import { planForm } from '../ui/plan-form.js';
import { loadPlatforms } from '../ui/platform-picker.js';

/** @param {string} id */
export async function render(id) {
  /** @type {[Api.Graph, Api.Page<'plans', Api.PlanSummary>, Api.Platform[]]} */
  const [graph, { plans }, platforms] = await Promise.all([
    get(`/graphs/${id}`),
    get('/plans', { graph: id, limit: 300 }),
    loadPlatforms(),
  ]);
  const [latest] = plans;
  const settings = latest && { ...latest, dtype: latest.dtype ?? undefined };
  const plan = () => dialog(`Plan ${graph.name}`, (close) => planForm(graph, platforms, close, settings));
  return [
    heading(
      graph.name,
      [link(href('/'), 'Graphs'), graphSize(graph), when(graph.created_at)],
      [
        deleteButton(
          `/graphs/${id}`,
          graph.name,
          'Its plans go with it. Workloads, results and choices stay.',
          href('/'),
        ),
        latest &&
          linkButton(compareHref(latest, [...new Set(plans.map(({ platform }) => platform))]), 'Compare platforms'),
        button('New plan…', plan, { class: 'primary', ...needs('tuner') }),
      ],
    ),
    card(
      'Plans',
      { flush: true, tools: basisKey() },
      plansTable(plans, empty('No plans yet', 'Choose New plan to fuse and tile this graph for a chip.')),
    ),
  ];
}
