// The table of a rule's keys, and their traces for the chart.
import { sparkline } from './chart.js';
import { h } from './dom.js';
import { number } from './format.js';
import { age, badge, ruleLink, table } from './parts.js';
import { breaches, nextWindow, skew } from './why.js';

// traceOf is a key's kept values and its open window's running value. It stands out if it is alarming,
// or if its newest value is beyond limits, {above, below}.
export function traceOf(key, limits) {
  const open = nextWindow(key);
  const running = open?.value === undefined ? [] : [[Math.min(new Date(open.end), Math.max(new Date(key.last), new Date(open.start))), open.value]];
  const newest = (running[0] ?? key.points.at(-1))?.[1];
  return { key: key.key, points: key.points, running, over: Boolean(key.alarm) || breaches(newest, limits) };
}

function state(key) {
  if (key.shelved_until) return badge('neutral', 'shelved');
  if (!key.alarm) return h('span', { class: 'hint' }, 'ok');
  return key.alarm.acknowledged ? badge('neutral', 'acknowledged') : badge(key.alarm.severity, 'alarm');
}

// keyTable calls onLead with the key that the pointer is on, or null.
export function keyTable(rule, keys, onLead) {
  const valued = rule.kind === 'window' || rule.kind === 'reading';
  return table([
    ['Key', (key) => h('a', { href: ruleLink(rule.id, key.key) }, key.key)],
    ['State', state],
    rule.kind === 'reading' && ['Latest', (key) => number(key.value), 'number'],
    rule.kind === 'window' && ['Last window', (key) => number(key.points.at(-1)?.[1]), 'number'],
    rule.kind === 'window' && ['This window', (key) => number(nextWindow(key)?.value), 'number'],
    valued && ['Trend', (key) => sparkline(traceOf(key, {})), 'wide-only'],
    ['Heard', (key) => (key.arrived ? age(key.arrived) : 'never'), rule.kind === 'window' ? 'wide-only' : null],
    keys.some((key) => skew(key.skew)) && ['Its clock', (key) => skew(key.skew), 'wide-only'],
  ].filter(Boolean), keys, (key) => ({ 'data-key': key.key, onpointerenter: () => onLead(key.key), onpointerleave: () => onLead(null) }));
}
