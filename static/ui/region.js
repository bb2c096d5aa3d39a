// The page's one way to stay current: a region draws itself again when its keys in the address change.
import { fill, h, landmark, nodesOf } from '../lib/dom.js';
import { t } from '../lib/messages.js';
import { currentPath, params } from '../lib/route.js';

/** @typedef {import('../lib/dom.js').Child} Child */
/** @typedef {(region: Region) => Child | Promise<Child>} Render */

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Its own key, then those of what encloses it, for when it has no successor. @param {Element | null | undefined} element @returns {string[]} */
function keysAround(element) {
  const keyed = element?.closest('[data-key]');
  return keyed ? [keyed.getAttribute('data-key') ?? '', ...keysAround(keyed.parentElement)] : [];
}

export class Region extends HTMLElement {
  #path = currentPath();
  #shownState = '';
  #turn = 0;
  #timer = 0;
  #keys;
  #render;
  /** @type {Promise<void> | undefined} */
  #loading;

  /** @param {string[]} keys @param {Render} render */
  constructor(keys, render) {
    super();
    this.#keys = keys;
    this.#render = render;
  }

  connectedCallback() {
    addEventListener('hashchange', this.#follow);
    // The address may have moved on while an enclosing region was loading.
    if (this.#state() !== this.#shownState) this.refresh();
  }

  disconnectedCallback() {
    removeEventListener('hashchange', this.#follow);
  }

  #state = () => JSON.stringify(this.#keys.map(params));

  #follow = () => {
    const isDoomed = currentPath() !== this.#path || this.parentElement?.closest('tw-region[aria-busy]');
    if (!isDoomed && this.#state() !== this.#shownState) this.refresh();
  };

  /** The old content stays until the new is ready; of overlapping turns, the last wins. */
  refresh({ quietly = false } = {}) {
    return (this.#loading = this.#load(quietly));
  }

  /** Waits for the regions in new content, so that the page neither shrinks nor jumps when that replaces the old. @param {(Node | string)[]} nodes */
  static async #filled(nodes) {
    const holder = h('div', nodes);
    for (let busy; (busy = holder.querySelector('tw-region[aria-busy]')) instanceof Region;) await busy.#loading;
    return [...holder.childNodes];
  }

  /** @param {boolean} quietly */
  async #load(quietly) {
    const turn = ++this.#turn;
    clearTimeout(this.#timer);
    this.#shownState = this.#state();
    let content;
    try {
      content = this.#render(this);
      if (content instanceof Promise) {
        if (!quietly) this.setAttribute('aria-busy', 'true');
        this.dataset.wait = t`Loading…`;
        content = await content;
        if (this.hasChildNodes()) content = await Region.#filled(nodesOf(content));
      }
    } catch (error) {
      // A live view outlasts a restart of the server.
      if (quietly) this.refreshIn(5000);
      const retry = h('button', { onclick: () => this.refresh() }, t`Try again`);
      content = h(
        'div.empty',
        { role: 'alert' },
        h('strong', t`This could not be shown`),
        h('p', messageOf(error)),
        retry,
      );
    }
    if (turn === this.#turn && !(quietly && !this.ariaBusy && this.#isInUse())) this.#show(content);
  }

  /** Redrawing now would swallow a click, a selection or a tooltip. */
  #isInUse() {
    const selection = getSelection();
    return (
      this.querySelector(':active, .tip:not([hidden])') ||
      (!selection?.isCollapsed && this.contains(selection?.anchorNode ?? null))
    );
  }

  /** For live data. It rests while the tab is hidden or a dialog is open. @param {number} ms */
  refreshIn(ms) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      // One that is not on the page yet refreshes when it arrives.
      if (!this.isConnected) return void (this.#shownState = '');
      if (document.hidden || document.querySelector('dialog[open]')) this.refreshIn(ms);
      else this.refresh({ quietly: true });
    }, ms);
  }

  /** Keyboard focus and sideways scrolling carry over to the elements that take the old ones' places. @param {Child} content */
  #show(content) {
    const focused = this.contains(document.activeElement) ? keysAround(document.activeElement) : [];
    const scrolled = this.querySelector('.scroll')?.scrollLeft;
    fill(this, nodesOf(content));
    this.removeAttribute('aria-busy');
    if (scrolled) this.querySelector('.scroll')?.scrollTo(scrolled, 0);
    const successor = focused.map((key) => this.querySelector(`[data-key="${CSS.escape(key)}"]`)).find(Boolean);
    if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  }
}
customElements.define('tw-region', Region);

/** @param {string[]} keys @param {Render} render */
export function region(keys, render) {
  const element = new Region(keys, render);
  element.refresh();
  return element;
}

/** Loads the whole view again, after a change to what it shows. */
export function refreshView() {
  const root = landmark('view').firstElementChild;
  if (root instanceof Region) root.refresh();
}
