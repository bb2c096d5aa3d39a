// The filter box's shorthand, as the expression that the server's `where` takes.

const BOUNDS = ['compute', 'memory', 'launch'];
const COMPARISON = /^([^<>!=]+)(==?|!=|[<>]=?)([^<>!=]+)$/;
/** Text with any of these is an expression already. */
const EXPRESSION = /\b(and|or|not|in)\b|[()'"%*]|\s[-+/]+\s/;

/** `mL0>=64 bound=compute` gives `mL0 >= 64 and bound == "compute"`. @param {string} text @param {string[]} fields */
export function whereOf(text, fields) {
  if (EXPRESSION.test(text)) return text.trim();
  const names = [...fields, 'predicted', 'measured', 'bound'];
  const nameOf = (/** @type {string} */ word) => names.find((name) => name.toLowerCase() === word.toLowerCase());
  /** @param {string} word */
  const valueOf = (word) =>
    Number.isFinite(Number(word))
      ? word
      : (new Map(Object.entries({ true: 'True', false: 'False' })).get(word.toLowerCase()) ??
        nameOf(word) ??
        JSON.stringify(word));
  /** @param {string} term */
  function condition(term) {
    const [, name, relation, value] = COMPARISON.exec(BOUNDS.includes(term) ? `bound=${term}` : term) ?? [];
    return name ? `${nameOf(name) ?? name} ${relation === '=' ? '==' : relation} ${valueOf(value)}` : term;
  }
  return text
    .replace(/\s*([<>!=]+)\s*/g, '$1')
    .split(/[\s,，]+/)
    .filter(Boolean)
    .map(condition)
    .join(' and ');
}
