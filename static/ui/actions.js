// Things to do with a workload, offered from several views.
import { post, remove } from '../lib/api.js';
import { summaryOf } from '../lib/config.js';
import { h } from '../lib/dom.js';
import { go, href } from '../lib/route.js';
import { needs } from '../lib/session.js';
import { button, field, formDialog, select } from './controls.js';
import { note } from './layout.js';

/** @param {{workload: string, platform: string, config: Api.Config}} subject */
export function proposeButton(subject, label = 'Propose…') {
  const open = () =>
    formDialog(
      `Propose for ${subject.platform}`,
      'Propose',
      [
        h('pre', summaryOf(subject.config)),
        field('Reason', h('textarea', { name: 'reason', rows: 3, required: true })),
        note('Once approved, every new plan uses this config for this workload and platform.'),
      ],
      async ({ reason }) => {
        /** @type {Api.Proposal} */
        const proposal = await post('/proposals', { ...subject, reason });
        go(href(`/proposals/${proposal.id}`));
      },
    );
  return button(label, open, { class: 'small', ...needs('tuner') });
}

/** @param {string} label @param {string} name @param {number} [value] */
export const countField = (label, name, value, min = 1) =>
  field(label, h('input', { type: 'number', name, value, min, required: true }));

/** @param {{workload: string} | {plan: string}} subject @param {string[]} platforms To choose from; none for a plan. */
export function tuneButton(subject, platforms = []) {
  const open = () =>
    formDialog(
      'Start a study',
      'Start',
      [
        h(
          'div.row.fields',
          platforms.length > 0 && field('Platform', select(platforms, platforms[0], { name: 'platform' })),
          countField('Budget, in trials', 'budget', 50),
        ),
        note(
          'A study chooses what to measure next. Your own machines do the measuring: the next page gives the command.',
        ),
      ],
      async ({ platform, budget }) => {
        /** @type {Api.Study} */
        const study = await post('/studies', { ...subject, platform, budget: Number(budget) });
        go(href(`/studies/${study.id}`));
      },
    );
  return button('Start a study…', open, { class: 'primary', ...needs('tuner') });
}

/** The server's address as this browser reaches it, for commands to copy. */
export const serverUrl = () => new URL('.', location.href).href.replace(/\/$/, '');

/** As one word for a shell. @param {string} text */
export const shellWord = (text) => (/^[\w.:/=@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** @param {string} path @param {string} what @param {string} consequence @param {string} next Where to go afterwards. */
export function deleteButton(path, what, consequence, next) {
  const open = () =>
    formDialog(`Delete ${what}?`, 'Delete', h('p', consequence), () =>
      remove(path).then(() => go(next, { replace: true })),
    );
  return button('Delete…', open, { class: 'quiet', ...needs('tuner') });
}
