// What a time was taken under. It travels in the address with every link, and from there into requests and commands.
import { param } from './route.js';

/** @typedef {{env?: string, backend?: string, simulated?: string}} Context As an address or a query spells it. */
/** @typedef {{env?: Api.Env, backend?: string | null, simulated?: boolean}} Setting As a body spells it. */

export const CONTEXT_KEYS = ['env', 'backend', 'simulated'];
export const BACKENDS = ['pypto', 'ascendc'];

/** The server reads any other text as a bare name. */
const SPELT_AS_JSON = /^[{"]|^null$/;

/** @param {Api.Env} env */
export const envText = (env) => (typeof env === 'string' && !SPELT_AS_JSON.test(env) ? env : JSON.stringify(env));

/** In a body, the empty name stands for results that name none. @param {string} text @returns {Api.Env} */
function envOf(text) {
  try {
    return SPELT_AS_JSON.test(text) ? (JSON.parse(text) ?? '') : text;
  } catch {
    return text;
  }
}

/** @returns {Context} */
export const currentContext = () => Object.fromEntries(CONTEXT_KEYS.map((key) => [key, param(key) || undefined]));

/** @param {Setting} setting @returns {Context} */
export const contextOf = ({ env, backend, simulated }) => ({
  env: env === undefined ? undefined : envText(env || null),
  backend: backend ?? undefined,
  simulated: simulated ? 'true' : undefined,
});

/** @param {Context} context @returns {Setting} */
export const settingOf = ({ env, backend, simulated }) => ({
  env: env ? envOf(env) : undefined,
  backend: backend || undefined,
  simulated: simulated === 'true' || undefined,
});
