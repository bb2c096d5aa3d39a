// The server's verdict on one config.
import { ApiError, orRefusal, post } from './api.js';

/** @param {object} subject An operator, or a workload's id. @param {string} platform @param {unknown} config @returns {Promise<Api.Check | ApiError>} */
export async function checkTile(subject, platform, config) {
  const reply = await orRefusal(post('/tilings', { ...subject, platform, config }));
  if (!(reply instanceof ApiError)) return { ...reply, valid: true };
  const { violations, nearest } = /** @type {Api.Problem & {nearest?: Api.Config}} */ (reply.problem);
  if (!violations) return reply;
  return {
    platform,
    valid: false,
    violations,
    nearest: nearest ? await post('/tilings', { ...subject, platform, config: nearest }) : null,
  };
}
