// Requests to the server. Addresses are relative to the page.
import { withQuery } from './route.js';

/** @typedef {import('./route.js').Query} Query */

export class ApiError extends Error {
  /** @param {number} status 0 if the server was not reached. @param {Api.Problem} problem */
  constructor(status, problem) {
    super(problem.detail);
    this.status = status;
    this.problem = problem;
  }
}

const unreachable = () => new ApiError(0, { detail: 'The server did not answer. Check that it is still running.' });

/** @param {string} path @param {Query} query */
export const apiUrl = (path, query = {}) => `api/v1${path}${withQuery(query)}`;

/** @param {string} path @param {number} status @param {string | null} type @param {string} text */
function readReply(path, status, type, text) {
  const body = type?.includes('json') ? JSON.parse(text) : text;
  if (status < 400) return body;
  if (status === 401 && path !== '/session') dispatchEvent(new Event('signedout'));
  // A proxy's refusal is no problem document.
  throw new ApiError(status, body.detail ? body : { detail: `The server answered with status ${status}.` });
}

/** @param {string} method @param {string} path @param {Query} [query] @param {object} [body] */
async function request(method, path, query, body) {
  const content = body && { body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
  const response = await fetch(apiUrl(path, query), { method, ...content }).catch(() => {
    throw unreachable();
  });
  return readReply(path, response.status, response.headers.get('content-type'), await response.text());
}

/** @type {<T>(path: string, query?: Query) => Promise<T>} */
export const get = (path, query) => request('GET', path, query);
/** @type {<T>(path: string, body?: object, query?: Query) => Promise<T>} */
export const post = (path, body = {}, query) => request('POST', path, query, body);
/** @type {(path: string) => Promise<void>} */
export const remove = (path) => request('DELETE', path);

/**
 * Sends a file. Unlike fetch, XMLHttpRequest reports an upload's progress.
 * @template T
 * @param {string} path @param {Query} query @param {Blob} file @param {string} type
 * @param {(share: number) => void} [onProgress]
 * @returns {Promise<T>}
 */
export async function upload(path, query, file, type, onProgress) {
  const sending = new XMLHttpRequest();
  await new Promise((resolve, reject) => {
    sending.open('POST', apiUrl(path, query));
    sending.setRequestHeader('content-type', type);
    sending.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    sending.onload = resolve;
    sending.onerror = () => reject(unreachable());
    sending.send(file);
  });
  return readReply(path, sending.status, sending.getResponseHeader('content-type'), sending.responseText);
}

/**
 * Gives a refusal of the input as a value, for views in which that is an answer and no failure.
 * @template T
 * @param {Promise<T>} reply
 * @returns {Promise<T | ApiError>}
 */
export const orRefusal = (reply) =>
  reply.catch((error) => {
    if (error instanceof ApiError && [400, 404, 422].includes(error.status)) return error;
    throw error;
  });
