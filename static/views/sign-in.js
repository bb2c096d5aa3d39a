// Shown in place of any view until the user has signed in; the address stays, so a shared link still leads there.
import { post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { rich, t } from '../lib/messages.js';
import { field, form } from '../ui/controls.js';
import { card, heading, note } from '../ui/layout.js';

/** @param {() => void} onSignedIn */
export function signInForm(onSignedIn) {
  const input = h('input', {
    type: 'password',
    name: 'token',
    required: true,
    autofocus: true,
    autocomplete: 'current-password',
  });
  const signIn = form(
    ({ token }) => post('/session', { token: token.trim() }).then(onSignedIn),
    field(t`Token`, input),
    h('button.primary', t`Sign in`),
  );
  return h(
    'div.narrow.stack',
    heading(t`Sign in`),
    card(
      t`This server needs a token`,
      {},
      signIn,
      note(rich`Whoever runs it can make you one with ${h('code', 'tilewright token create')}.`),
    ),
  );
}
