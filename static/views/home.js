// Where work starts: submit a file, and see what is running and what awaits a decision.
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { href, param } from '../lib/route.js';
import { searchBox } from '../ui/controls.js';
import { basisKey, time } from '../ui/figures.js';
import { card, clipped, empty, heading, link, status, when } from '../ui/layout.js';
import { graphsTable, loadList, studyProgress, studyTitle } from '../ui/lists.js';
import { region } from '../ui/region.js';
import { dropZone } from './home/submit.js';

const LISTED = 5;
const REFRESH_MS = 5000;

async function graphs() {
  /** @type {[Api.Page<'graphs', Api.Graph> & {more: Node}, Api.Page<'plans', Api.PlanSummary>]} */
  const [list, { plans }] = await Promise.all([
    loadList('/graphs', 'graphs', { q: param('q') }),
    get('/plans', { limit: 200 }),
  ]);
  const nothing = param('q')
    ? empty('No graph has that name', 'The search at the top also looks in workloads and proposals.')
    : empty('No graphs yet', 'Drop an ONNX model or a JSON graph above to get its kernels and tiles.');
  return [graphsTable(list.graphs, plans, nothing), list.more];
}

/** @param {Api.ProposalSummary} proposal */
const proposalItem = ({ id, workload_title, platform, author, created_at, flags }) =>
  h(
    'li',
    link(href(`/proposals/${id}`), clipped(`#${id} ${workload_title}`, 370)),
    h(
      'div.row.muted.small',
      [platform, author].filter(Boolean).join(' · '),
      when(created_at),
      flags.map(({ flag, detail }) => status(flag, detail)),
    ),
  );

/** @param {Api.Study} study */
const studyItem = (study) =>
  h(
    'li',
    link(href(`/studies/${study.id}`), clipped(studyTitle(study), 370)),
    h('div.row.spread.muted.small', study.platform, study.best && time(study.best.measured.median_us, 'measured')),
    studyProgress(study),
  );

/** @param {import('../ui/region.js').Region} self */
async function activity(self) {
  /** @type {[Api.Page<'studies', Api.Study>, Api.Page<'proposals', Api.ProposalSummary>, Api.Page<'proposals', Api.ProposalSummary>]} */
  const [running, open, choices] = await Promise.all([
    get('/studies', { state: 'running', limit: LISTED }),
    get('/proposals', { state: 'open', limit: LISTED }),
    get('/proposals', { state: 'approved' }),
  ]);
  self.refreshIn(REFRESH_MS);
  const flagged = choices.proposals.filter(({ flags }) => flags.length > 0);
  return [
    card(
      'Awaiting review',
      { flush: true, tools: link(href('/proposals'), open.total ? `All ${open.total}` : 'Review') },
      open.total
        ? h('ul.feed', open.proposals.map(proposalItem))
        : empty('Nothing to review', "Propose a tile from a workload's page, and it waits here for a decision."),
    ),
    flagged.length > 0 &&
      card(
        `${count(flagged.length, 'choice')} to look at again`,
        { flush: true },
        h('ul.feed', flagged.slice(0, LISTED).map(proposalItem)),
      ),
    card(
      'Running studies',
      { flush: true, tools: link(href('/studies'), running.total ? `All ${running.total}` : 'Studies') },
      running.total
        ? h('ul.feed', running.studies.map(studyItem))
        : empty(
            'No study is running',
            'Start one from a plan or a workload, and it tells your machines what to measure.',
          ),
    ),
  ];
}

export const render = () => [
  heading('Home', 'Plan a graph for a chip, measure the tiles that matter, and agree on the ones to ship.'),
  h(
    'div.with-side',
    h(
      'div.stack',
      dropZone(),
      card(
        'Graphs',
        { flush: true, tools: [basisKey(), searchBox('Filter graphs', 'q')] },
        region(['q', 'graphs.rows'], graphs),
      ),
    ),
    region([], activity),
  ),
];
