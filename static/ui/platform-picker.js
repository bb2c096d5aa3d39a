// Choosing chips.
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { params, setParams } from '../lib/route.js';
import { button, select } from './controls.js';

/** One chip of each generation, for a view whose address names none. */
export const USUAL_PLATFORMS = ['Ascend910B1', 'Ascend950PR_9579'];

/** @returns {Promise<Api.Platform[]>} */
export const loadPlatforms = () => get('/platforms', { limit: 1000 }).then((page) => page.platforms);

/** @param {Api.Platform[]} platforms */
export const plannable = (platforms) => platforms.filter((platform) => platform.plannable);

export const chosenPlatforms = (fallback = USUAL_PLATFORMS) =>
  params('platform').length ? [...new Set(params('platform'))] : fallback;

/**
 * @param {Api.Platform[]} platforms
 * @param {string[]} chosen
 * @param {(names: string[]) => void} onChange By default it sets `platform` in the address.
 */
export function platformPicker(platforms, chosen, onChange = (platform) => setParams({ platform, env: null })) {
  const others = platforms.map(({ name }) => name).filter((name) => !chosen.includes(name));
  const menu = select([['', 'Add a platform…'], ...others], '', {
    'aria-label': 'Add a platform',
    'data-key': 'add-platform',
  });
  menu.addEventListener('change', () => onChange([...chosen, menu.value]));
  /** @param {string} name */
  const dropButton = (name) =>
    button('×', () => onChange(chosen.filter((other) => other !== name)), {
      class: 'quiet small',
      'aria-label': `Remove ${name}`,
    });
  return h(
    'div.row',
    { role: 'group', 'aria-label': 'Platforms' },
    chosen.map((name) => h('span.chip', name, chosen.length > 1 && dropButton(name))),
    menu,
  );
}

/** Where it has been measured, then the usual chips. @param {Api.Workload} workload */
export function usualPlatformsOf(workload) {
  const measured = workload.measured_on.map(({ platform }) => platform);
  return [...new Set([...measured, ...(workload.kind === 'planned' || !measured.length ? USUAL_PLATFORMS : [])])].slice(
    0,
    2,
  );
}
