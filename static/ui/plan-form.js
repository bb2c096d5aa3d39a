// Asks what a graph needs before it can be planned, and plans it.
import { post } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { go, href } from '../lib/route.js';
import { countField } from './actions.js';
import { button, field, form, select } from './controls.js';
import { compareHref } from './lists.js';
import { USUAL_PLATFORMS, plannable, platformPicker } from './platform-picker.js';
import { region } from './region.js';

/** @typedef {{dims: Record<string, number>, dtype?: string, tp?: number, ep?: number, quant?: string}} Settings */

const SCHEMES = ['w8a8', 'w8a16', 'w4a16', 'w4a8', 'fp8', 'mxfp8'];

/** @param {Api.Graph} graph @param {Settings} settings */
export const planFields = (graph, { dims, dtype = '', tp = 1, ep = 1, quant = '' }) => [
  graph.dims.map((name) => countField(name, `dim.${name}`, dims[name], 0)),
  graph.is_model && [
    countField('Tensor-parallel ranks', 'tp', tp),
    countField('Expert-parallel ranks', 'ep', ep),
    field('Quantisation', select([['', 'None'], ...SCHEMES], quant, { name: 'quant' })),
  ],
  field(
    'Floating-point type',
    select([['', 'As in the graph'], 'float16', 'bfloat16', 'float32'], dtype, { name: 'dtype' }),
  ),
];

/** One rank is no setting. @param {(name: string) => string | null | undefined} valueOf @returns {Pick<Settings, 'tp' | 'ep' | 'quant'>} */
export function modelSettingsOf(valueOf) {
  const [tp, ep] = ['tp', 'ep'].map((name) => (Number(valueOf(name)) > 1 ? Number(valueOf(name)) : undefined));
  return { tp, ep, quant: valueOf('quant') || undefined };
}

/** @param {Api.Graph} graph @param {Record<string, string>} values Those of `planFields`. @returns {Settings} */
export const planSettingsOf = (graph, values) => ({
  dims: Object.fromEntries(graph.dims.map((name) => [name, Number(values[`dim.${name}`])])),
  dtype: values.dtype || undefined,
  ...modelSettingsOf((name) => values[name]),
});

/** Ends on the plan, or on the comparison of several. @param {Api.Graph} graph @param {Api.Platform[]} platforms @param {() => void} cancel @param {Settings} settings */
export function planForm(graph, platforms, cancel, settings = { dims: {} }) {
  let chosen = USUAL_PLATFORMS;
  const picker = region([], (self) =>
    platformPicker(plannable(platforms), chosen, (names) => {
      chosen = names;
      self.refresh();
    }),
  );
  const progress = h('div', { role: 'status' });
  /** @param {Record<string, string>} values */
  async function plan(values) {
    /** @type {Api.PlanSummary[]} */
    const plans = [];
    for (const platform of chosen) {
      fill(
        progress,
        `Planning for ${platform}…`,
        h('progress', { value: plans.length, max: chosen.length, 'aria-label': 'Plans made' }),
      );
      plans.push(
        await post(
          '/plans',
          { graph: graph.id, platform, ...planSettingsOf(graph, values) },
          { view: 'summary' },
        ).finally(() => fill(progress)),
      );
    }
    go(plans.length > 1 ? compareHref(plans[0], chosen) : href(`/plans/${plans[0].id}`));
  }
  return form(
    plan,
    h('div.row.fields', planFields(graph, settings)),
    picker,
    progress,
    h('div.row', h('button.primary', 'Plan'), button('Cancel', cancel)),
  );
}
