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
/** @param {string} id @param {string | string[]} [platform] @param {Query} [context] */
export const workloadHref = (id, platform, context) => href(`/workloads/${id}`, { platform, ...context });

/** @param {string} address As `href` gives it. @param {{replace?: boolean}} options */
export function go(address, { replace = false } = {}) {
  if (address === location.hash) return;
  history[replace ? 'replaceState' : 'pushState'](null, '', address);
  dispatchEvent(new Event('hashchange'));
}

/** Changes part of this view's state. @param {Query} changes @param {{replace?: boolean}} [options] */
export const setParams = (changes, options) => go(`#${currentPath()}${withQuery(changes, currentParams())}`, options);

/** Also turns each table back to its first page. @param {Query} changes @param {{replace?: boolean}} [options] */
export function setFilter(changes, options) {
  const pages = [...currentParams().keys()].filter((key) => key.endsWith('.page')).map((key) => [key, null]);
  setParams({ ...Object.fromEntries(pages), ...changes }, options);
}

/** True once for each entry of the history, so that going back to a view never repeats what opening it stored. */
export function claimFirstVisit() {
  const isFirst = !history.state?.isVisited;
  history.replaceState({ isVisited: true }, '');
  return isFirst;
}
