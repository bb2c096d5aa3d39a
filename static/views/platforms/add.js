// Adding a chip: derived from another, or read from a CANN platform file.
import { post, upload } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { t } from '../../lib/messages.js';
import { go, href } from '../../lib/route.js';
import { needs } from '../../lib/session.js';
import { button, field, formDialog, select } from '../../ui/controls.js';
import { note } from '../../ui/layout.js';
import { chosenPlatforms, plannable } from '../../ui/platform-picker.js';
import { refreshView } from '../../ui/region.js';
import { BUFFERS, FIGURES } from './figures.js';

/** @param {string[]} platform */
function show(platform) {
  refreshView();
  go(href('/platforms', { platform }));
}

/** A size in KiB or GiB is a whole number of bytes. @param {import('./figures.js').Figure[]} figures @param {Record<string, string>} values */
const overridesOf = (figures, values) =>
  Object.fromEntries(
    figures
      .filter(({ key }) => values[key])
      .map(({ key, scale }) => [key, scale > 1 ? Math.round(Number(values[key]) * scale) : Number(values[key])]),
  );

/** @param {Api.Platform[]} platforms */
function derive(platforms) {
  const base = select(
    platforms.map(({ name }) => name),
    chosenPlatforms(platforms)[0],
    { name: 'base' },
  );
  const inputs = [...FIGURES, ...BUFFERS].map((figure) => ({
    figure,
    input: h('input', { type: 'number', name: figure.key, min: 0, step: 'any' }),
  }));
  const showBase = () => {
    for (const { figure, input } of inputs)
      input.placeholder = String((figure.read(platforms[base.selectedIndex]) ?? 0) / figure.scale);
  };
  base.addEventListener('change', showBase);
  showBase();
  const fields = [
    h('div.row.fields', field(t`Name`, h('input', { name: 'name', required: true })), field(t`Based on`, base)),
    h(
      'div.figure-fields',
      inputs.map(({ figure: { label, unit }, input }) => field(unit ? `${label}, ${unit}` : label, input)),
    ),
    note(t`A figure left empty stays as in the base. A platform never changes once it is added.`),
  ];
  formDialog(t`Derive a chip`, t`Add`, fields, async (values, signal) => {
    const overrides = { ...overridesOf(FIGURES, values), buffers: overridesOf(BUFFERS, values) };
    const added = await post('/platforms', { name: values.name, base: values.base, overrides }, { signal });
    show([values.base, added.name]);
  });
}

/** @param {Api.Platform[]} platforms */
function readFile(platforms) {
  const input = h('input', { type: 'file', accept: '.ini', required: true });
  formDialog(
    t`Add a CANN platform file`,
    t`Add`,
    [field(t`The .ini file`, input), field(t`Name, if not the file's SoC_version`, h('input', { name: 'name' }))],
    async ({ name }, signal) => {
      const { reply } = await upload('/platforms', /** @type {FileList} */ (input.files)[0], {
        query: { name },
        signal,
      });
      show([...chosenPlatforms(platforms), reply.name]);
    },
  );
}

/** @param {Api.Platform[]} platforms */
export const addButtons = (platforms) => [
  button(t`Add an .ini…`, () => readFile(platforms), needs('tuner')),
  button(t`Derive a chip…`, () => derive(plannable(platforms)), { class: 'primary', ...needs('tuner') }),
];
