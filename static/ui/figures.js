// Times and bars. Every time on the page goes through here, so a prediction can never pass for a measurement.
import { h } from '../lib/dom.js';
import { NONE, alignedDuration, duration } from '../lib/format.js';

/** @typedef {'measured' | 'predicted'} Basis */
/** @typedef {{measured?: {median_us: number} | null, predicted_us?: number | null}} Timed */

/** @param {number | null | undefined} us @param {Basis} basis */
export const time = (us, basis) =>
  us == null
    ? h('span.muted', NONE)
    : h('span.time', { class: basis, title: basis }, alignedDuration(us), h('span.unseen', ` ${basis}`));

/** The measurement if there is one, else the prediction. @param {Timed} timed @returns {[us: number | null, basis: Basis]} */
export const bestKnown = ({ measured, predicted_us }) =>
  measured ? [measured.median_us, 'measured'] : [predicted_us ?? null, 'predicted'];

/** @param {Api.Measured | null} measured */
export const interval = (measured) =>
  measured?.low_us && measured.high_us ? `${duration(measured.low_us)} to ${duration(measured.high_us)}` : null;

export const basisKey = () => h('span', h('span.key.measured', 'measured'), h('span.key.predicted', 'predicted'));

/** @param {number} share @param {import('../lib/dom.js').Child} amount @param {Basis | 'bad'} [tone] @param {string} [title] */
export const gauge = (share, amount, tone, title) =>
  h(
    'div.gauge',
    { class: tone, title },
    h('span.track', h('span', { class: tone, style: { width: `${100 * Math.min(share, 1)}%` } })),
    h('span.amount', amount),
  );
