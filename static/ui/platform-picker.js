// Choosing chips.
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { t } from '../lib/messages.js';
import { params, setParams } from '../lib/route.js';
import { button, select } from './controls.js';
import { notice } from './layout.js';

/** One chip of each generation, for a view whose address names none. */
export const USUAL_PLATFORMS = ['Ascend910B1', 'Ascend950PR_9579'];

/** A lone chip gets one to stand beside. @param {string[]} names */
export const withUsualPlatforms = (names, usual = USUAL_PLATFORMS) =>
  [...new Set([...names, ...usual])].slice(0, Math.max(names.length, 2));

/** @param {string} [q] Words of their names. */
export async function loadPlatforms(q) {
  const platforms = [];
  for (let cursor = /** @type {string | null} */ (''); cursor !== null;) {
    /** @type {Api.Got<'/platforms'>} */
    const page = await get('/platforms', { q, limit: 1000, cursor });
    platforms.push(...page.platforms);
    cursor = page.next;
  }
  return platforms;
}

/** @param {Api.Platform[]} platforms */
export const plannable = (platforms) => platforms.filter((platform) => platform.plannable);

/** @param {Api.Platform[]} platforms @param {string} name */
const named = (platforms, name) => platforms.find((platform) => platform.name.toLowerCase() === name.toLowerCase());

/** Those of the address that are among `platforms`. @param {Api.Platform[]} platforms */
export function chosenPlatforms(platforms, fallback = USUAL_PLATFORMS) {
  const names = params('platform').flatMap((name) => named(platforms, name)?.name ?? []);
  return names.length ? [...new Set(names)] : fallback;
}

/** On a closed menu, an arrow or a letter would choose each entry that it passes. @param {HTMLSelectElement} menu @param {KeyboardEvent} event */
function openOnKey(menu, event) {
  if (!menu.showPicker || event.ctrlKey || event.metaKey || !/^(Arrow\w+|Page\w+|Home|End|\w)$/.test(event.key)) return;
  event.preventDefault();
  menu.showPicker();
}

/**
 * @param {Api.Platform[]} platforms
 * @param {string[]} chosen
 * @param {(names: string[]) => void} [onChange] By default it sets `platform` in the address.
 */
export function platformPicker(platforms, chosen, onChange) {
  const change = onChange ?? ((platform) => setParams({ platform }));
  const unknown = onChange ? [] : params('platform').filter((name) => !named(platforms, name));
  const others = platforms.map(({ name }) => name).filter((name) => !chosen.includes(name));
  const menu = select([['', t`Add a platform…`], ...others], '', {
    'aria-label': t`Add a platform`,
    'data-key': 'add-platform',
  });
  menu.addEventListener('change', () => change([...chosen, menu.value]));
  menu.addEventListener('keydown', (event) => openOnKey(menu, event));
  /** @param {string} name */
  const dropButton = (name) =>
    button('×', () => change(chosen.filter((other) => other !== name)), {
      class: 'quiet small',
      'aria-label': t`Remove ${name}`,
    });
  return h(
    'div.row',
    { role: 'group', 'aria-label': t`Platforms` },
    chosen.map((name) => h('span.chip', name, chosen.length > 1 && dropButton(name))),
    menu,
    unknown.map((name) => notice(t`${name} is left out: this view has no such platform.`, 'bad')),
  );
}

/** Where it has been measured, then the usual chips. @param {Api.WorkloadSummary} workload */
export function usualPlatformsOf({ kind, measured_on }) {
  const measured = [...new Set(measured_on.map(({ platform }) => platform))].slice(0, 2);
  return kind === 'planned' || measured.length === 0 ? withUsualPlatforms(measured) : measured;
}
