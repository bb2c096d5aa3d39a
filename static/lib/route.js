// All view state lives in the address, after the "#": it can be shared, and works under any proxy's sub-path.

/** @typedef {Record<string, string | number | boolean | null | undefined | (string | number)[]>} Query */

/** @param {Query} query Empty values remove their key. @param {URLSearchParams} params */
export function withQuery(query, params = new URLSearchParams()) {
  for (const [key, value] of Object.entries(query)) {
    params.delete(key);
    for (const item of [value].flat()) if (item != null && item !== '') params.append(key, String(item));
  }
  return params.size ? `?${params}` : '';
}

export const currentPath = () => location.hash.slice(1).split('?')[0] || '/';
const currentParams = () => new URLSearchParams(/\?(.*)/.exec(location.hash)?.[1]);

/** @param {string} key */
export const param = (key) => currentParams().get(key) ?? '';
/** @param {string} key */
export const params = (key) => currentParams().getAll(key);
/** @param {string} key @param {number} fallback For a value that is missing, or no whole number. */
export const countParam = (key, fallback) => (/^\d+$/.test(param(key)) ? Number(param(key)) : fallback);

/** @param {string} path @param {Query} query */
export const href = (path, query = {}) => `#${path}${withQuery(query)}`;
/** @param {string} id @param {string | string[]} [platform] */
export const workloadHref = (id, platform) => href(`/workloads/${id}`, { platform });

/** @param {string} address As `href` gives it. @param {{replace?: boolean}} options */
export function go(address, { replace = false } = {}) {
  if (address === location.hash) return;
  history[replace ? 'replaceState' : 'pushState'](null, '', address);
  dispatchEvent(new Event('hashchange'));
}

/** Changes part of this view's state. @param {Query} changes @param {{replace?: boolean}} [options] */
export const setParams = (changes, options) => go(`#${currentPath()}${withQuery(changes, currentParams())}`, options);
