// What the search box in the top bar finds.
import { get } from '../lib/api.js';
import { count } from '../lib/format.js';
import { param } from '../lib/route.js';
import { card, empty, heading } from '../ui/layout.js';
import { graphsTable, proposalsTable, studiesTable, studyTitle, workloadsTable } from '../ui/lists.js';
import { region } from '../ui/region.js';

async function matches() {
  const q = param('q').trim();
  /** @type {[Api.Page<'graphs', Api.Graph>, Api.Page<'plans', Api.PlanSummary>, Api.Page<'workloads', Api.Workload>, Api.Page<'proposals', Api.ProposalSummary>, Api.Page<'studies', Api.Study>]} */
  const [graphs, { plans }, workloads, proposals, recent] = await Promise.all([
    get('/graphs', { q }),
    get('/plans'),
    get('/workloads', { q }),
    get('/proposals', { q }),
    get('/studies'),
  ]);
  const studies = recent.studies.filter((study) => studyTitle(study).toLowerCase().includes(q.toLowerCase()));
  const cards = [
    graphs.total > 0 && card(count(graphs.total, 'graph'), { flush: true }, graphsTable(graphs.graphs, plans, null)),
    workloads.total > 0 &&
      card(count(workloads.total, 'workload'), { flush: true }, workloadsTable(workloads.workloads, null)),
    proposals.total > 0 &&
      card(count(proposals.total, 'proposal'), { flush: true }, proposalsTable(proposals.proposals, null)),
    studies.length > 0 &&
      card(count(studies.length, 'recent study', 'recent studies'), { flush: true }, studiesTable(studies, null)),
  ];
  return [
    heading(`Search: ${q}`),
    cards.some(Boolean)
      ? cards
      : empty(
          'Nothing found',
          "Try part of a graph's name, an operator, a size such as 4096, or the start of a workload's id.",
        ),
  ];
}

export const render = () => region(['q'], matches);
