// Who is signed in, and what they may do. The server enforces it; the page only avoids offering what would fail.
import { get } from './api.js';
import { t, words } from './messages.js';

/** @type {Api.Role[]} */
const ROLES = ['viewer', 'tuner', 'reviewer', 'admin'];

/** @type {Api.Session} */
export const session = { access_control: false, user: null, role: null };

export const loadSession = async () => Object.assign(session, await get('/session'));

/** @param {Api.Role} role */
export const can = (role) => session.role !== null && ROLES.indexOf(session.role) >= ROLES.indexOf(role);

/** The attributes of a control that needs a role. @param {Api.Role} role */
export const needs = (role) => (can(role) ? {} : { disabled: true, title: t`This needs the ${words(role)} role` });
