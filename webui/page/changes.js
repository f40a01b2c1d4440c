// Who changed a rule, and the keys that have settings of their own.
import { get } from './api.js';
import { h } from './dom.js';
import { count, words } from './format.js';
import { age, card, hint, rows, ruleLink } from './parts.js';

const CHANGES_SHOWN = 10;
const OWN_SHOWN = 20;

function changeRow(change) {
  const what = change.setting
    ? `${change.key ? `${change.key}: ` : ''}${change.setting} ${change.action}, ${change.old ?? 'not set'} → ${change.new ?? 'not set'}`
    : words(change.action);
  const who = change.origin === 'central' ? 'central database' : change.by ?? 'this gateway';
  return h('li', { 'data-key': change.id }, h('p', {}, what), hint(age(change.at), ` · ${who}`, change.detail && ` · ${change.detail}`));
}

// changesCard returns a function that makes the card for a version, and asks the gateway only for a new one.
export function changesCard(name) {
  let known = { version: null };
  return async (version) => {
    if (known.version !== version) known = { version, changes: await get('api/changes', { name, limit: CHANGES_SHOWN }) };
    return card('Changes', rows(known.changes.map(changeRow), 'None is recorded.'));
  };
}

export function ownSettingsCard(rule) {
  const own = rule.settings.filter((setting) => setting.key);
  const row = ({ key, name, value, origin }) => h('li', { class: 'row tight' },
    h('div', {}, h('a', { href: ruleLink(rule.id, key) }, key), ` ${name} ${value}`), hint(origin));
  return own.length > 0 && card('Keys with their own settings', rows(own.slice(0, OWN_SHOWN).map(row)),
    own.length > OWN_SHOWN && hint(`${OWN_SHOWN} of ${count(own.length)}`));
}
