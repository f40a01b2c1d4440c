// Active alarms, and what an operator can do about them.
import { request } from './api.js';
import { h } from './dom.js';
import { ago, moment } from './format.js';
import { attempt, badge, bar, button, confirm, field, hint, ruleLink, toast } from './parts.js';

// OWN_RULE raises weir's alarms about itself. It has no page.
export const OWN_RULE = 'weir';
const SHELF_LENGTHS = [['15m', '15 minutes'], ['1h', '1 hour'], ['4h', '4 hours'], ['8h', '8 hours'], ['1d', '1 day'], ['7d', '1 week']];

async function act(action, body, done, refresh) {
  await request('POST', `api/alarms/${action}`, { body });
  toast(done);
  refresh();
}

const nameOf = ({ rule, key }) => (key ? `${key} on ${rule}` : rule);

function askToShelve(target, refresh) {
  const length = h('select', { name: 'for' }, SHELF_LENGTHS.map(([value, text]) => h('option', { value, selected: value === '1h' }, text)));
  const why = h('input', { name: 'note', maxlength: 250, placeholder: 'Defrosting until noon' });
  confirm(`Shelve ${nameOf(target)}`,
    [hint('Its alerts are held back. If it is still alarming when the time is up, it alerts again.'), field('For', length), field('Note', why)],
    'Shelve', () => act('shelve', { ...target, for: length.value, note: why.value }, 'Shelved.', refresh));
}

// shelfButton and forgetButton take a target, {rule, key}.
export const shelfButton = (target, shelved, refresh) => (shelved
  ? button('Unshelve', () => attempt(() => act('unshelve', target, 'No longer shelved.', refresh)))
  : button('Shelve', () => askToShelve(target, refresh)));

export const forgetButton = (target, refresh) => button('Forget', () => confirm(`Forget ${nameOf(target)}?`,
  hint('For a device that is gone for good. Its alarm is resolved and its open windows are dropped. A new reading brings it back.'),
  'Forget', () => act('forget', target, 'Forgotten.', refresh)), { class: 'danger' });

export const unseen = (alarm) => !alarm.acknowledged && !alarm.shelved_until;

export function alarmRow(alarm, refresh) {
  const target = { rule: alarm.rule, key: alarm.key_text };
  const title = alarm.name ?? alarm.rule;
  const acknowledge = () => attempt(() => act('acknowledge', { alarm: alarm.alarm }, 'Acknowledged.', refresh));
  return h('li', { class: `alarm row marked ${unseen(alarm) ? alarm.severity : 'neutral'}`, 'data-key': alarm.alarm },
    h('div', {},
      h('p', {}, h('strong', {}, alarm.message)),
      hint(badge(alarm.severity, alarm.severity), ' ',
        alarm.acknowledged && [badge('neutral', 'acknowledged'), ' '],
        alarm.shelved_until && [badge('neutral', `shelved until ${moment(alarm.shelved_until)}`), ' '],
        alarm.rule === OWN_RULE ? 'this gateway' : h('a', { href: ruleLink(alarm.rule, alarm.key_text) }, title),
        ` · raised ${ago(alarm.since)}`, alarm.by && ` · ${alarm.by}`, alarm.note && `: “${alarm.note}”`)),
    bar(!alarm.acknowledged && button('Acknowledge', acknowledge, { 'data-key': 'acknowledge' }),
      shelfButton(target, alarm.shelved_until, refresh),
      alarm.kind === 'silence' && forgetButton(target, refresh)));
}
