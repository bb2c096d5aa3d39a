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

/** The names of the fields that not all have with the same value. @param {Fields[]} all */
export const differingFields = (all) =>
  [...dimensionsOf(all)]
    .filter(([name, values]) => values.length > 1 || all.some((fields) => !fields.has(name)))
    .map(([name]) => name);

/** As text for the tile editor. Python cannot say a schedule. @param {{config?: Api.Config, python?: string}} option */
export const editableText = ({ config, python }) =>
  python && !config?.schedule ? python.trim() : JSON.stringify(config);

/** A custom workload's parameters as a Python dict. @param {Api.Config} config */
export function pythonDict(config) {
  const literal = (/** @type {unknown} */ value) =>
    ({ true: 'True', false: 'False', null: 'None' })[JSON.stringify(value)] ?? JSON.stringify(value);
  return `{${Object.entries(config)
    .map((pair) => pair.map(literal).join(': '))
    .join(', ')}}`;
}

/** One short line. @param {Api.Config | null} config */
export function summaryOf(config) {
  if (config === null) return "Vendor's kernel";
  const { cube, vec, conv, ...rest } = config;
  const parts = [
    cube?.m &&
      `m ${cube.m.join('/')} · k ${cube.k.join('/')} · n ${cube.n.join('/')}${cube.split_k ? ' · split K' : ''}`,
    conv?.l1 &&
      `L1 ${conv.l1.hout}×${conv.l1.wout}, n ${conv.l1.n} · L0 ${conv.l0.h}×${conv.l0.w}, k ${conv.l0.k}, n ${conv.l0.n}`,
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
