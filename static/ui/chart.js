// Charts. ECharts is fetched while a view that has some waits for its data. Each is drawn once it is in sight.
import { fill, h } from '../lib/dom.js';
import { t, words } from '../lib/messages.js';
import { count, duration, moment } from '../lib/format.js';
import { colour } from '../lib/theme.js';
import { timeText } from './figures.js';
import { empty } from './layout.js';

/** @typedef {import('echarts').EChartsCoreOption} ChartOption */
/** @typedef {{value: unknown, tip?: string, open?: () => void}} Point `tip` shows on hover, and `open` runs on a click. */

/** @type {Promise<typeof import('echarts')> | undefined} */
let library;

const loadLibrary = () =>
  (library ??= new Promise((resolve, reject) => {
    const onerror = () => {
      library = undefined;
      reject(new Error(t`The chart library did not load.`));
    };
    document.head.append(
      h('script', { src: 'static/vendor/echarts.min.js', onload: () => resolve(window.echarts), onerror }),
    );
  }));

// A chart that needs it tries again, and tells of a failure.
loadLibrary().catch(() => {});

export class Chart extends HTMLElement {
  /** @type {import('echarts').ECharts | undefined} */
  instance;
  #option;
  #canvas = h('div.canvas');
  // Our own tooltip: that of ECharts needs inline styles, or else reads markup in its text.
  #tip = h('div.tip', { hidden: true });
  #sight = new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && this.#start());
  #size = new ResizeObserver(() => this.#canvas.clientWidth !== this.instance?.getWidth() && this.instance?.resize());

  /** @param {() => ChartOption} option Called again when the theme changes. */
  constructor(option) {
    super();
    this.#option = option;
  }

  connectedCallback() {
    fill(this, this.#canvas, this.#tip);
    // A chart that replaces another is drawn before the next frame, so live views do not flicker.
    if (library && this.getBoundingClientRect().top < innerHeight) this.#start();
    else this.#sight.observe(this);
  }

  disconnectedCallback() {
    this.#sight.disconnect();
    this.#size.disconnect();
    removeEventListener('themechange', this.#draw);
    this.instance?.dispose();
    this.instance = undefined;
  }

  async #start() {
    this.#sight.disconnect();
    const echarts = await loadLibrary().catch((error) =>
      fill(this, empty(error.message, t`Reload the page to try again.`)),
    );
    if (!echarts || !this.isConnected || this.instance) return;
    this.instance = echarts.init(this.#canvas);
    this.instance.on('mousemove', ({ data, event }) =>
      this.#showTip(/** @type {Point} */ (data), /** @type {MouseEvent} */ (event?.event)),
    );
    this.instance.on('mouseout', () => void (this.#tip.hidden = true));
    this.instance.on('click', ({ data }) => /** @type {Point} */ (data)?.open?.());
    this.#draw();
    this.#size.observe(this);
    addEventListener('themechange', this.#draw);
  }

  #draw = () => {
    const textStyle = { fontFamily: getComputedStyle(this).fontFamily, color: colour('muted') };
    const grid = { left: 8, right: 18, top: 14, bottom: 6, outerBoundsMode: 'same', outerBoundsContain: 'all' };
    const option = this.#option();
    this.instance?.setOption(
      { animation: false, textStyle, ...option, grid: { ...grid, ...Object(option.grid) } },
      true,
    );
  };

  /** @param {Point | undefined} point @param {MouseEvent} pointer */
  #showTip(point, { clientX, clientY }) {
    this.#tip.hidden = !point?.tip;
    fill(this.#tip, point?.tip);
    this.#tip.style.left = `${Math.min(clientX + 14, innerWidth - this.#tip.offsetWidth - 24)}px`;
    this.#tip.style.top = `${Math.min(clientY + 14, innerHeight - this.#tip.offsetHeight - 8)}px`;
  }
}
customElements.define('tw-chart', Chart);

/** @param {string} description For those who cannot see it. @param {() => ChartOption} option */
export function chart(description, option, height = 280) {
  const element = new Chart(option);
  element.setAttribute('role', 'img');
  element.setAttribute('aria-label', description);
  element.style.setProperty('--height', `${height}px`);
  return element;
}

/** @param {string} name @param {{formatter?: (value: number) => string} & Record<string, unknown>} settings */
export const axis = (name, { formatter, ...settings } = {}) => ({
  name,
  nameLocation: 'middle',
  nameGap: 26,
  nameTextStyle: { color: colour('muted'), fontSize: 11 },
  axisLine: { onZero: false, lineStyle: { color: colour('line-strong') } },
  axisTick: { show: false },
  axisLabel: { color: colour('muted'), fontSize: 11, hideOverlap: true, formatter },
  splitLine: { lineStyle: { color: colour('line') } },
  ...settings,
});

/** An axis that holds `values`: logarithmic once they span more than a factor of ten. @param {string} name @param {number[]} values */
export function timeAxis(name, values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const linear = axis(name, { type: 'value', scale: true, formatter: duration });
  if (most <= 10 * least) return linear;
  // Whole decades would leave most of the chart empty.
  const steps = most > 1000 * least ? [1] : [1, 2, 5];
  const ticks = [];
  for (let decade = 10 ** Math.floor(Math.log10(least)); decade <= 10 * most; decade *= 10)
    ticks.push(...steps.map((step) => step * decade));
  const customValues = ticks.slice(
    ticks.findLastIndex((us) => us <= least),
    ticks.findIndex((us) => us >= most) + 1,
  );
  const ends = { min: customValues[0], max: customValues.at(-1) };
  return {
    ...linear,
    ...ends,
    type: 'log',
    axisTick: { show: false, customValues },
    axisLabel: { ...linear.axisLabel, customValues },
  };
}

/** Solid dots for measurements and hollow diamonds for predictions, as in the tables. @param {import('./figures.js').Basis} basis @param {Point[]} data */
export const dots = (basis, data) => ({
  type: 'scatter',
  data,
  symbol: { measured: 'circle', simulated: 'rect', predicted: 'diamond' }[basis],
  symbolSize: basis === 'predicted' ? 9 : 7,
  itemStyle:
    basis !== 'predicted'
      ? { color: colour(`${basis}-fill`), opacity: 0.75 }
      : { color: colour('predicted-tint'), borderColor: colour('predicted-fill'), borderWidth: 1.5, opacity: 0.9 },
});

/** A line to read the data against. @param {number[][]} data */
export const guide = (data) => ({
  type: 'line',
  data,
  symbol: 'none',
  silent: true,
  lineStyle: { color: colour('neutral-fill'), width: 1, type: 'dashed' },
});

/** Points on the diagonal were predicted exactly. @param {{measuredUs: number, predictedUs: number, label: string, open?: () => void}[]} points @param {import('./figures.js').Basis} observed */
export function agreementChart(points, observed = 'measured') {
  const all = points.flatMap(({ measuredUs, predictedUs }) => [measuredUs, predictedUs]);
  const ends = [Math.min(...all) * 0.95, Math.max(...all) * 1.05];
  const data = points.map(({ measuredUs, predictedUs, label, open }) => ({
    value: [measuredUs, predictedUs],
    tip: [label, timeText(measuredUs, observed), timeText(predictedUs, 'predicted')].join('\n'),
    open,
  }));
  return chart(t`Predicted against ${words(observed)} time, for ${count(points.length, 'config')}`, () => ({
    xAxis: timeAxis(words(observed), ends),
    yAxis: timeAxis(words('predicted'), ends),
    series: [guide(ends.map((us) => [us, us])), dots(observed, data)],
  }));
}

/** Results in order of arrival, under the best so far. @param {{told: number, us: number | null | undefined, at: string}[]} steps @param {import('./figures.js').Basis} observed */
export function progressChart(steps, observed, height = 280) {
  const timed = steps.flatMap(({ told, us, at }) => (us ? [{ told, us, at }] : []));
  let best = Infinity;
  const frontier = timed.map(({ told, us }) => [told, (best = Math.min(best, us))]);
  const data = timed.map(({ told, us, at }) => ({
    value: [told, us],
    tip: `${timeText(us, observed)}\n${t`Result ${told}, ${moment(at)}`}`,
  }));
  return chart(
    t`Times in order of arrival. The best is ${duration(best)}`,
    () => ({
      xAxis: axis(t`Results`, { minInterval: 1, splitLine: { show: false } }),
      yAxis: timeAxis(
        '',
        timed.map(({ us }) => us),
      ),
      series: [
        { ...dots(observed, data), symbolSize: 5 },
        {
          type: 'line',
          step: 'end',
          data: frontier,
          symbol: 'none',
          silent: true,
          lineStyle: { color: colour('text'), width: 1.5 },
        },
      ],
    }),
    height,
  );
}
