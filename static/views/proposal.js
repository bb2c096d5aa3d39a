// One proposal: its evidence, its discussion and the decision.
import { get, post } from '../lib/api.js';
import { keyOf, summaryOf } from '../lib/config.js';
import { h } from '../lib/dom.js';
import { NONE, environment, number, times } from '../lib/format.js';
import { href } from '../lib/route.js';
import { can, needs, session } from '../lib/session.js';
import { copyButton, field, form, snippet } from '../ui/controls.js';
import { interval, time } from '../ui/figures.js';
import { card, heading, link, note, notice, status, when } from '../ui/layout.js';
import { proposalBadges } from '../ui/lists.js';
import { fieldRows } from '../ui/option-rows.js';
import { refreshView } from '../ui/region.js';
import { matrix } from '../ui/table.js';

/** @typedef {Api.EvidenceSide & {name: string}} Side */

/** @type {Record<string, string>} */
const DEEDS = {
  comment: 'commented',
  approve: 'approved',
  reject: 'rejected',
  withdraw: 'withdrew it',
  supersede: 'superseded it',
};

/** @param {Side} side */
const verdictOf = ({ verdict, speedup, enough_samples }) =>
  verdict && [
    status(verdict),
    verdict !== 'not_measured' &&
      h('div.note', enough_samples ? speedup && `${times(speedup)} its speed` : 'too few samples to tell'),
  ];

/** @param {string} title @param {Api.Evidence} evidence */
function evidenceCard(title, { env, proposed, choice, best_other, vendor }) {
  const named = { Proposed: proposed, 'Current choice': choice, 'Best other': best_other, "Vendor's kernel": vendor };
  const items = Object.entries(named).flatMap(([name, side]) => (side ? { ...side, name } : []));
  const configs = items.flatMap(({ config }) => (config ? { config } : []));
  /** @type {import('../ui/table.js').MatrixRow<Side>[]} */
  const rows = [
    { label: 'The proposal is', tall: true, cell: verdictOf },
    {
      label: 'Median',
      cell: ({ measured, wrong_result }) => [
        time(measured?.median_us, 'measured'),
        ' ',
        wrong_result && status('wrong_result'),
      ],
    },
    {
      label: '95% interval',
      cell: ({ measured }) => interval(measured) ?? h('span.muted', measured ? 'needs 6 samples' : NONE),
    },
    { label: 'Samples', cell: ({ measured }) => number(measured?.count ?? 0) },
    { label: 'Predicted', cell: ({ predicted_us }) => predicted_us != null && time(predicted_us, 'predicted') },
    'Where the configs differ',
    ...fieldRows(configs, true),
  ];
  return card(
    title,
    { flush: true, tools: env && h('span.note', `Environment: ${environment(env)}`) },
    matrix({ name: title, items, title: (side) => side.name, rows }),
    !choice && note('There is no other choice to compare it with.'),
  );
}

/** @param {Api.Proposal} proposal */
function reviewForm({ id, state, author }) {
  const isOwn = session.access_control && author === session.user;
  /** @param {string} label @param {string} verdict @param {import('../lib/dom.js').Attributes} attributes */
  const verb = (label, verdict, attributes) =>
    h('button', { name: 'verdict', value: verdict, 'data-key': verdict, ...attributes }, label);
  const mayApprove = isOwn ? { disabled: true, title: 'Someone else must approve your proposal' } : needs('reviewer');
  return form(
    ({ verdict, text }) => post(`/proposals/${id}/reviews`, { verdict, text: text || undefined }).then(refreshView),
    field('Your comment, or the reason for your decision', h('textarea', { name: 'text', rows: 3 })),
    h(
      'div.row',
      verb('Comment', 'comment', {}),
      state === 'open' && [
        verb('Approve', 'approve', { class: 'primary', ...mayApprove }),
        verb('Reject', 'reject', needs('reviewer')),
        (isOwn || can('admin')) && verb('Withdraw', 'withdraw', { class: 'quiet' }),
      ],
      state === 'approved' && [
        verb('Approve again', 'approve', { title: 'Accepts its times in the newest environment', ...mayApprove }),
        verb('Withdraw the choice', 'withdraw', needs('reviewer')),
      ],
    ),
  );
}

/** @param {string | null} author @param {string} deed @param {string} at @param {string | null} text */
const entry = (author, deed, at, text) =>
  h(
    'li',
    h('div.row.spread', h('span', h('strong', author ?? 'Local user'), ` ${deed}`), when(at)),
    text && h('p.prose', text),
  );

/** @param {string} id */
export async function render(id) {
  /** @type {[Api.Proposal, string]} */
  const [proposal, markdown] = await Promise.all([get(`/proposals/${id}`), get(`/proposals/${id}/markdown`)]);
  const { workload, platform, config, evidence, evidence_now } = proposal;
  const hasMoved = evidence_now && JSON.stringify(evidence_now) !== JSON.stringify(evidence);
  return [
    heading(
      `#${id} ${proposal.workload_title}`,
      [
        link(href('/proposals'), 'Review'),
        h('span', proposalBadges(proposal)),
        platform,
        link(href(`/workloads/${workload}`, { platform, pick: keyOf(platform, config) }), 'Its workload'),
      ],
      copyButton('Copy as Markdown', 'as Markdown', markdown),
    ),
    proposal.flags.map(({ detail }) => notice(detail, 'bad')),
    h(
      'div.with-side',
      h(
        'div.stack',
        card('Proposed config', {}, snippet('the proposed config', evidence.proposed.python ?? summaryOf(config))),
        evidenceCard(evidence_now ? 'Evidence at the decision' : 'Evidence', evidence),
        hasMoved && evidenceCard('Evidence today', evidence_now),
      ),
      card(
        'Discussion',
        { flush: true },
        h(
          'ol.feed',
          entry(proposal.author, 'proposed', proposal.created_at, proposal.reason),
          proposal.reviews.map((review) =>
            entry(review.author, DEEDS[review.verdict] ?? review.verdict, review.created_at, review.text),
          ),
          h('li', can('tuner') ? reviewForm(proposal) : h('span.muted', 'Taking part needs the tuner role.')),
        ),
      ),
    ),
  ];
}
