// A platform's figures: what each is called, how it reads, and the unit in which a form takes it.
import { bytes, number } from '../../lib/format.js';
import { t } from '../../lib/messages.js';

/**
 * @typedef {object} Figure
 * @property {string} key
 * @property {string} label
 * @property {string} unit
 * @property {number} scale The API's value of one `unit`.
 * @property {boolean} isKey It is among the columns of the catalogue.
 * @property {(platform: Api.Platform) => number | null | undefined} read
 * @property {(value: number) => string} format
 */

/** @param {string} key @param {string} label @returns {Figure} */
const figure = (key, label, unit = '', isKey = false) => ({
  key,
  label,
  unit,
  isKey,
  scale: 1,
  read: (platform) => /** @type {number | null} */ (platform[/** @type {keyof Wire.Figures} */ (key)]),
  format: (value) => `${number(Math.round(value * 10) / 10)} ${unit}`.trim(),
});

export const FIGURES = [
  figure('cube_cores', t`Cube cores`, '', true),
  figure('vector_cores', t`Vector cores`, '', true),
  figure('clock_mhz', t`Clock`, 'MHz', true),
  { ...figure('memory_bytes', t`Memory`, 'GiB', true), scale: 2 ** 30, format: bytes },
  figure('hbm_gb_per_s', t`Memory bandwidth`, 'GB/s', true),
  figure('l2_gb_per_s', t`L2 bandwidth`, 'GB/s'),
  figure('l1_to_l0a_bytes_per_cycle', t`L1 to L0A`, 'B/cycle'),
  figure('l1_to_l0b_bytes_per_cycle', t`L1 to L0B`, 'B/cycle'),
  figure('link_gb_per_s', t`Link`, 'GB/s'),
  figure('link_latency_us', t`Link latency`, 'µs'),
];

/** @type {Figure[]} */
export const BUFFERS = /** @type {const} */ (['ub', 'l1', 'l0a', 'l0b', 'l0c', 'bt', 'fb', 'l2']).map((key) => ({
  ...figure(key, key.toUpperCase(), 'KiB', key !== 'bt' && key !== 'fb'),
  scale: 1024,
  read: (platform) => platform.buffers?.[key],
  format: bytes,
}));
