// A platform's figures: what each is called, how it reads, and the unit in which a form takes it.
import { bytes, number } from '../../lib/format.js';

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
  read: (platform) => /** @type {number | null} */ (platform[key]),
  format: (value) => `${number(Math.round(value * 10) / 10)} ${unit}`.trim(),
});

export const FIGURES = [
  figure('cube_cores', 'Cube cores', '', true),
  figure('vector_cores', 'Vector cores', '', true),
  figure('clock_mhz', 'Clock', 'MHz', true),
  { ...figure('memory_bytes', 'Memory', 'GiB', true), scale: 2 ** 30, format: bytes },
  figure('hbm_gb_per_s', 'Memory bandwidth', 'GB/s', true),
  figure('l2_gb_per_s', 'L2 bandwidth', 'GB/s'),
  figure('l1_to_l0a_bytes_per_cycle', 'L1 to L0A', 'B/cycle'),
  figure('l1_to_l0b_bytes_per_cycle', 'L1 to L0B', 'B/cycle'),
  figure('link_gb_per_s', 'Link', 'GB/s'),
  figure('link_latency_us', 'Link latency', 'µs'),
];

/** @type {Figure[]} */
export const BUFFERS = ['ub', 'l1', 'l0a', 'l0b', 'l0c', 'bt', 'fb', 'l2'].map((key) => ({
  ...figure(key, key.toUpperCase(), 'KiB', key !== 'bt' && key !== 'fb'),
  scale: 1024,
  read: (platform) => platform.buffers?.[key],
  format: bytes,
}));
