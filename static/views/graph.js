// A graph and its plans.
import { get } from '../lib/api.js';
import { t } from '../lib/messages.js';
import { href } from '../lib/route.js';
import { needs } from '../lib/session.js';
import { deleteButton } from '../ui/actions.js';
import { button, dialog } from '../ui/controls.js';
import { basisKey } from '../ui/figures.js';
import { card, empty, heading, link, linkButton, when } from '../ui/layout.js';
import { plansTable } from '../ui/lists.js';
import { planForm } from '../ui/plan-form.js';
import { compareHref, graphSize } from '../ui/plans.js';
import { loadPlatforms } from '../ui/platform-picker.js';

/** @param {string} id */
export async function render(id) {
  const [graph, { plans }, platforms] = await Promise.all([
    get(`/graphs/${id}`),
    get('/plans', { graph: id, latest: true }),
    loadPlatforms(),
  ]);
  const latest = plans.at(0);
  const plan = () =>
    dialog(t`Plan ${graph.name}`, (close, signal) => planForm(graph, platforms, close, signal, latest));
  const nothing = empty(t`No plans yet`, t`Choose New plan to fuse and tile this graph for a chip.`);
  return [
    heading(
      graph.name,
      [link(href('/'), t`Graphs`), graphSize(graph), when(graph.created_at)],
      [
        deleteButton(
          { graph: graph.id },
          t`Delete ${graph.name}?`,
          t`Its plans go with it. Workloads, results and choices stay.`,
          href('/'),
        ),
        latest && linkButton(compareHref(latest, ...plans.map(({ platform }) => platform)), t`Compare platforms`),
        button(t`New plan…`, plan, { class: 'primary', ...needs('tuner') }),
      ],
    ),
    card(
      t`Plans`,
      { flush: true, tools: basisKey() },
      plansTable({ graph: graph.id }, (table) => table || nothing),
    ),
  ];
}
