// A config as named values, for columns, axes and differences. What the values mean is the server's business.
import { compare, pairs } from './format.js';

/** @typedef {string | number | boolean} Value */
/** @typedef {Map<string, Value>} Fields */

/** @type {Record<string, string[]>} The usual names of the positions in a tile's lists. */
const POSITIONS = {
  'cube.m': ['mL0', 'mL1'],
  'cube.k': ['kL0', 'kAL1', 'kBL1'],
  'cube.n': ['nL0', 'nL1'],
};

/** @param {unknown} value @param {string} path @param {Fields} fields */
function gather(value, path, fields) {
  if (Array.isArray(value)) {
    const stem = path.replace('vec.shape', 'vec');
    value.forEach((item, i) => gather(item, POSITIONS[path]?.[i] ?? `${stem}[${i}]`, fields));
  } else if (value !== null && typeof value === 'object') {
    for (const [key, item] of Object.entries(value)) gather(item, path ? `${path}.${key}` : key, fields);
  } else {
    fields.set(path.replace(/^(cube|conv|dist|schedule)\./, ''), /** @type {Value | null} */ (value) ?? 'null');
  }
}

/** @param {Api.Config | null} config */
export function fieldsOf(config) {
  /** @type {Fields} */
  const fields = new Map();
  gather(config ?? {}, '', fields);
  return fields;
}

/** Each field's distinct values, in order. @param {Fields[]} all */
export function dimensionsOf(all) {
  /** @type {Map<string, Set<Value>>} */
  const seen = new Map();
  for (const fields of all)
    for (const [name, value] of fields) seen.set(name, (seen.get(name) ?? new Set()).add(value));
  return new Map([...seen].map(([name, values]) => [name, [...values].sort(compare)]));
}

/** One short line. @param {Api.Config | null} config */
export function summaryOf(config) {
  if (config === null) return "Vendor's kernel";
  const { cube, vec, ...rest } = config;
  const parts = [
    cube?.m &&
      `m ${cube.m.join('/')} · k ${cube.k.join('/')} · n ${cube.n.join('/')}${cube.split_k ? ' · split K' : ''}`,
    vec?.shape && `vec ${vec.shape.join('×')}`,
  ].filter(Boolean);
  return [...parts, pairs(Object.fromEntries(fieldsOf(parts.length ? rest : config)))].filter(Boolean).join(' · ');
}

/** A short name for an option in an address, which outlasts changes of rank (FNV-1a). @param {unknown[]} parts */
export function keyOf(...parts) {
  let hash = 0x811c9dc5;
  for (const letter of JSON.stringify(parts)) hash = Math.imul(hash ^ letter.charCodeAt(0), 0x01000193);
  return (hash >>> 0).toString(36);
}
