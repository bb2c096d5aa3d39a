// Choosing what times are taken under: in a form, and in the address.
import { BACKENDS, currentContext, envText, settingOf } from '../lib/context.js';
import { h } from '../lib/dom.js';
import { environment } from '../lib/format.js';
import { t } from '../lib/messages.js';
import { param } from '../lib/route.js';
import { field, paramSelect, select } from './controls.js';

/** @returns {import('./controls.js').Choice[]} */
const backends = () => [['', t`Automatic`], ...BACKENDS];

/** Their values are a `Context`. @param {import('../lib/context.js').Context} context */
export const contextFields = ({ env, backend = '' }) => [
  field(t`Environment`, h('input', { name: 'env', value: env, placeholder: t`Such as CANN 8.3`, autocomplete: 'off' })),
  field(t`Backend`, select(backends(), backend, { name: 'backend' })),
];

/** @param {boolean} [checked] */
export const simulatedField = (checked) =>
  h(
    'label.row',
    h('input', { type: 'checkbox', name: 'simulated', value: 'true', checked }),
    t`The times are a simulator's`,
  );

export const backendMenu = () => paramSelect(t`Backend`, 'backend', backends(), param('backend'));

/** Times from different toolchains, backends or a simulator are never mixed. @param {Api.WorkloadSummary} workload */
export function contextMenus({ kind, measured_on }) {
  const asked = settingOf(currentContext()).env;
  const chosen = asked === undefined ? [] : [asked || null];
  const names = new Map(
    [...measured_on.map(({ env }) => env), ...chosen].map((env) => [envText(env), environment(env)]),
  );
  /** @type {import('./controls.js').Choice[]} */
  const sources = [
    ['', t`From hardware`],
    ['true', t`From the simulator`],
  ];
  return h(
    'div.row',
    (names.size > 1 || chosen.length > 0) &&
      paramSelect(t`Environment`, 'env', [['', t`Current on each platform`], ...names], chosen.map(envText).join()),
    (kind === 'planned' || param('backend')) && backendMenu(),
    (measured_on.some(({ simulated }) => simulated) || param('simulated')) &&
      paramSelect(t`Times`, 'simulated', sources, param('simulated')),
  );
}
