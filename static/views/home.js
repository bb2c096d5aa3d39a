// Where work starts: the ways in, what needs attention, and the graphs.
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { t } from '../lib/messages.js';
import { href, param } from '../lib/route.js';
import { searchBox } from '../ui/controls.js';
import { basisKey } from '../ui/figures.js';
import { badge, card, clipped, empty, heading, link, settingBadges, when } from '../ui/layout.js';
import { flagBadges, graphsTable, studyBest, studyProgress, studyTitle } from '../ui/lists.js';
import { newWorkloadButton } from '../ui/new-workload.js';
import { region } from '../ui/region.js';
import { waysIn } from './home/ways.js';

const LISTED = 5;
const REFRESH_MS = 5000;

function graphs() {
  const nothing = param('q')
    ? empty(t`No graph has that name`, t`The search at the top looks in everything else too.`)
    : empty(t`No graphs yet`, t`Drop a model on this page to get its kernels and tiles.`);
  return graphsTable({ q: param('q') }, (table) => table || nothing);
}

/** @param {Api.ProposalSummary} proposal */
const proposalItem = (proposal) =>
  h(
    'li',
    link(href(`/proposals/${proposal.id}`), clipped(`#${proposal.id} ${proposal.workload_title}`, 370)),
    h(
      'div.row.muted.small',
      [proposal.platform, proposal.author].filter(Boolean).join(' · '),
      when(proposal.created_at),
      flagBadges(proposal),
    ),
  );

/** @param {Api.Study} study */
const studyItem = (study) =>
  h(
    'li',
    link(href(`/studies/${study.id}`), clipped(studyTitle(study), 370)),
    h(
      'div.row.spread.muted.small',
      h(
        'span',
        study.platform,
        ' ',
        settingBadges(study),
        study.failed > 0 && badge(t`${number(study.failed)} failed`, 'bad'),
      ),
      study.best && studyBest(study),
    ),
    studyProgress(study),
  );

/** @param {string} title @param {string} address Of the whole list. @param {number} total @param {Node[]} items @param {Node} [nothing] */
const feed = (title, address, total, items, nothing) =>
  card(
    title,
    { flush: true, tools: total > 0 && link(address, t`All ${number(total)}`) },
    total ? h('ul.feed', items) : nothing,
  );

/** @param {import('../ui/region.js').Region} self */
async function attention(self) {
  const [running, open, flagged] = await Promise.all([
    get('/studies', { state: 'running', limit: LISTED }),
    get('/proposals', { state: 'open', limit: LISTED }),
    get('/proposals', { flagged: true, limit: LISTED }),
  ]);
  self.refreshIn(REFRESH_MS);
  return [
    flagged.total > 0 &&
      feed(
        t`${count(flagged.total, 'choice')} to look at again`,
        href('/proposals', { state: 'flagged' }),
        flagged.total,
        flagged.proposals.map(proposalItem),
      ),
    feed(
      t`Awaiting review`,
      href('/proposals'),
      open.total,
      open.proposals.map(proposalItem),
      empty(t`Nothing to review`, t`Propose a tile from a workload's page, and it waits here for a decision.`),
    ),
    feed(
      t`Running studies`,
      href('/studies', { state: 'running' }),
      running.total,
      running.studies.map(studyItem),
      empty(
        t`No study is running`,
        t`Start one from a plan or a workload, and it tells your machines what to measure.`,
      ),
    ),
  ];
}

export const render = () => [
  heading(
    t`Home`,
    t`Start from a script, a model or a profile. Measure the tiles that matter, and agree on the ones to ship.`,
    newWorkloadButton(),
  ),
  waysIn(),
  h(
    'div.with-side',
    card(t`Graphs`, { flush: true, tools: [basisKey(), searchBox(t`Filter graphs`, 'q')] }, region(['q'], graphs)),
    region([], attention),
  ),
];
