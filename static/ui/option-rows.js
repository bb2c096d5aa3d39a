// What there is to say about options, as rows of a matrix that has one option in each column.
import { differingFields, dimensionsOf, fieldsOf, pythonDict } from '../lib/config.js';
import { h } from '../lib/dom.js';
import { bytes, count, duration, number, pairs, percent } from '../lib/format.js';
import { copyButton } from './controls.js';
import { gauge, interval, time } from './figures.js';
import { findings } from './layout.js';
import { tileDrawing } from './tile-drawing.js';

/** @typedef {import('./table.js').MatrixRow<Shown>[]} Rows */
/** @typedef {Partial<Omit<Api.Option, 'config'>> & {config?: Api.Config | null}} Shown Whatever is known of an option. */

/** @type {Record<string, string>} */
const PIPES = {
  cube: 'Cube: matrix arithmetic',
  vector: 'Vector: elementwise arithmetic and reductions',
  mte1: 'MTE1: copies from L1 to L0',
  mte2: 'MTE2: copies in from device memory',
  mte3: 'MTE3: copies out to device memory',
  fixpipe: 'FixPipe: copies out of L0C',
  scalar: 'Scalar: loop control',
  link: 'Link: traffic between chips',
};

/** @param {Shown} option */
export const copyButtons = ({ python, text, config }) =>
  config &&
  h(
    'div.row',
    copyButton('Python', 'as Python', python?.trim() ?? pythonDict(config), { class: 'small' }),
    copyButton('Text', 'as text', text ?? pairs(config), { class: 'small' }),
    copyButton('JSON', 'as JSON', JSON.stringify(config), { class: 'small' }),
  );

/** @type {Rows} */
export const timeRows = [
  {
    label: 'Measured',
    cell: ({ measured }) =>
      measured && [time(measured.median_us, 'measured'), h('span.note', ` of ${count(measured.count, 'sample')}`)],
  },
  { label: '95% interval', cell: ({ measured }) => interval(measured ?? null) },
  {
    label: 'Predicted',
    cell: ({ predicted_us, basis }) =>
      predicted_us != null && [time(predicted_us, 'predicted'), h('span.note', ` ${basis} model`)],
  },
  {
    label: 'Likely range',
    cell: ({ predicted_low_us: low, predicted_high_us: high }) =>
      !!low && !!high && `${duration(low)} to ${duration(high)}`,
  },
  {
    label: 'Bound',
    cell: ({ bound, roofline_share: share }) =>
      bound && [bound, !!share && h('span.note', ` at ${percent(share)} of roofline`)],
  },
  {
    label: 'Work',
    cell: ({ block_dim, tile_count = 0, waves = 0 }) =>
      !!block_dim && `${count(tile_count, 'tile')}, ${count(block_dim, 'core')}, ${count(waves, 'wave')}`,
  },

  { label: 'Broken rules', tall: true, cell: ({ violations }) => findings(violations, 'bad') },
  { label: 'Warnings', tall: true, cell: ({ warnings }) => findings(warnings) },
];

/** @param {Shown[]} options @param {boolean} onlyDifferences @returns {Rows} */
export function fieldRows(options, onlyDifferences) {
  const all = options.map(({ config }) => fieldsOf(config ?? null));
  return (onlyDifferences ? differingFields(all) : [...dimensionsOf(all).keys()]).map((name) => ({
    label: name,
    mark: true,
    cell: ({ config }) =>
      fieldsOf(config ?? null)
        .get(name)
        ?.toString(),
  }));
}

/** @param {Api.Workload} workload @returns {Rows} */
export const drawingRows = (workload) => [
  { label: 'Tile', tall: true, cell: ({ config }) => tileDrawing(workload, config ?? null) },
];

/** @param {Shown[]} options @returns {Rows} */
export function bufferRows(options) {
  const names = new Set(
    options.flatMap(({ buffers = {} }) => Object.keys(buffers).filter((name) => buffers[name].used > 0)),
  );
  return [
    'Buffer fill',
    ...[...names].map((name) => ({
      label: name.toUpperCase(),
      cell: (/** @type {Shown} */ { buffers }) => {
        if (!buffers?.[name]) return null;
        const { used, capacity } = buffers[name];
        const title = `${number(used)} of ${number(capacity)} bytes`;
        return gauge(
          used / capacity,
          [bytes(used), h('span.muted', ` ${percent(used / capacity)}`)],
          used > capacity ? 'bad' : undefined,
          title,
        );
      },
    })),
  ];
}

/** All bars share one scale. @param {Shown[]} options @returns {Rows} */
export function pipeRows(options) {
  const longest = Math.max(...options.flatMap(({ pipes_us = {} }) => Object.values(pipes_us)));
  const names = new Set(options.flatMap(({ pipes_us = {} }) => Object.keys(pipes_us)));
  return [
    'Predicted time per pipe, on the busiest core',
    ...[...names].map((name) => ({
      label: h('span', { title: PIPES[name] }, name),
      cell: (/** @type {Shown} */ { pipes_us }) =>
        !!pipes_us?.[name] && gauge(pipes_us[name] / longest, duration(pipes_us[name]), 'predicted'),
    })),
  ];
}

/** With the defaults filled in. @param {Shown[]} options @returns {Rows} */
export function scheduleRows(options) {
  const names = new Set(options.flatMap(({ schedule = {} }) => Object.keys(schedule)));
  return [
    'Schedule',
    ...[...names].map((name) => ({
      label: name,
      mark: true,
      cell: (/** @type {Shown} */ { schedule }) => schedule?.[name]?.toString(),
    })),
  ];
}
