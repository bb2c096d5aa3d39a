// One graph or one workload across chips.
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { href, param, params } from '../lib/route.js';
import { searchBox } from '../ui/controls.js';
import { card, clipped, empty, heading, link } from '../ui/layout.js';
import { compareHref, workloadsTable } from '../ui/lists.js';
import { loadPlatforms } from '../ui/platform-picker.js';
import { region } from '../ui/region.js';
import { compareGraph } from './compare/graph.js';
import { compareWorkload } from './compare/workload.js';

async function candidates() {
  /** @type {[Api.Page<'graphs', Api.Graph>, Api.Page<'plans', Api.PlanSummary>, Api.Page<'workloads', Api.Workload>]} */
  const [{ graphs }, { plans }, { workloads }] = await Promise.all([
    get('/graphs', { q: param('q'), limit: 18 }),
    get('/plans'),
    get('/workloads', { q: param('q') }),
  ]);
  const platform = params('platform');
  /** @param {Api.Graph} graph */
  const graphItem = ({ id, name }) => {
    const plan = plans.find(({ graph }) => graph === id);
    return h('li', link(plan ? compareHref(plan, platform) : href('/compare', { graph: id, platform }), clipped(name)));
  };
  const nothing = () => empty('None found', ['Submit one from ', link(href('/'), 'Home'), '.']);
  return h(
    'div.with-side.leading',
    card('A whole graph', { flush: true }, graphs.length ? h('ul.feed', graphs.map(graphItem)) : nothing()),
    card(
      'One workload',
      { flush: true },
      workloadsTable(workloads, nothing(), (workload) => href('/compare', { workload, platform })),
    ),
  );
}

export async function render() {
  const platforms = await loadPlatforms();
  return region(['workload', 'graph', 'platform', 'dim', 'dtype'], () => {
    if (param('workload')) return compareWorkload(param('workload'), platforms);
    if (param('graph')) return compareGraph(param('graph'), platforms);
    return [
      heading('Compare platforms', 'Choose what to see side by side.', searchBox('Filter by name', 'q')),
      region(['q'], candidates),
    ];
  });
}
