// What an import came to. Only its reply has the hot spots, so the tab keeps the last few replies.
import { h } from '../lib/dom.js';
import { count, percent } from '../lib/format.js';
import { t } from '../lib/messages.js';
import { findings, note, notice } from './layout.js';

/** @typedef {Api.ImportReport & {context: import('../lib/context.js').Context}} Kept */

const STORAGE_KEY = 'tilewright.imports';
const KEPT = { reports: 4, skipped: 1000 };

/** @returns {[string, Kept][]} */
const keptReports = () => JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? '[]');

/** Gives its name in an address: a file with nothing new has no id. @param {Api.ImportReport} report @param {Kept['context']} context */
export function keepReport(report, { env, simulated }) {
  const name = report.id ?? 'repeated';
  const kept = { ...report, skipped: report.skipped.slice(0, KEPT.skipped), context: { env, simulated } };
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify([[name, kept], ...keptReports()].slice(0, KEPT.reports)));
  return name;
}

/** @param {string} name */
export const keptReport = (name) => keptReports().find(([key]) => key === name)?.[1];

/** @param {Api.ImportReport} report */
export const importOutcome = ({ format, rows, stored, duplicates, warnings, notes, skipped_count, modelled_share }) => [
  stored > 0
    ? notice(t`Stored ${count(stored, 'result')} from ${count(rows, 'row')} (${format}).`, 'good')
    : notice(t`Nothing was stored.`, 'bad'),
  duplicates > 0 && h('p', t`Here already: ${count(duplicates, 'result')}.`),
  skipped_count > 0 && h('p', t`Skipped: ${count(skipped_count, 'row')}.`),
  modelled_share !== null &&
    h('p', t`${percent(modelled_share)} of its device time is on kernels that have a prediction.`),
  findings(warnings, 'bad'),
  notes.map(note),
];
