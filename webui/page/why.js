// "Why did this not fire?": all that the gateway knows about one key, in words.
import { forgetButton, shelfButton } from './alarms.js';
import { h } from './dom.js';
import { ago, count, moment, now, number, plural, span } from './format.js';
import { card, facts, hint, note, stack, table } from './parts.js';

// A smaller difference between a reading's time and its arrival is only the network.
const NOTABLE_SKEW_S = 10;

export const skew = (seconds) => (Math.abs(seconds) < NOTABLE_SKEW_S ? null : `${span(seconds * 1000)} ${seconds > 0 ? 'ahead' : 'behind'}`);

// nextWindow is the open window that will be judged first.
export const nextWindow = (key) => key.windows?.findLast((window) => !window.fired);

// byGatewayClock turns a time on a key's own clock into one on the gateway's.
export const byGatewayClock = (key, time) => new Date(time) - key.skew * 1000;

export const breaches = (value, { above = Infinity, below = -Infinity }) => value > above || value < below;

function windowReason(rule, key) {
  const window = nextWindow(key);
  if (!window) return 'No window is open: no reading has come since the last one closed.';
  const left = byGatewayClock(key, window.end) - now();
  const closes = left > 0 ? `It is judged soon after it ends, in ${span(left)}.` : 'It has ended, and waits for stragglers.';
  if (window.count < rule.definition.min_count) return `The open window has ${count(window.count)} of the ${rule.definition.min_count} readings that it needs. ${closes}`;
  if (window.value === undefined) return `The open window has no value yet. ${closes}`;
  return `The open window stands at ${number(window.value)}, ${breaches(window.value, window) ? 'beyond' : 'within'} its limit. ${closes}`;
}

function patternReason({ pattern }) {
  const [oldest] = pattern?.partials ?? [];
  if (oldest) return `A match has begun and waits for step ${oldest.step}.`;
  return pattern?.waiting ? `${plural(pattern.waiting, 'reading')} must wait for stragglers before matching.` : 'No match has begun.';
}

function reason(rule, key, settings) {
  if (settings.enabled === 'false') return 'The rule is disabled.';
  if (!key) return 'The rule has taken no reading for this key, or has forgotten it. Check the spelling, and what was set aside.';
  if (key.shelved_until) return `It is shelved, so its alerts are held back until ${moment(key.shelved_until)}.`;
  if (key.late_in_a_row) {
    const which = key.late_in_a_row === 1 ? 'reading' : plural(key.late_in_a_row, 'reading');
    return `The last ${which} came too late to count. Check the device's clock, or raise out_of_order.`;
  }
  if (rule.kind === 'silence') {
    return key.alarm ? 'It clears with the next reading.' : `It has been quiet for ${span(key.quiet * 1000)}; the alarm comes at ${settings.silent_for}.`;
  }
  if (key.turning) {
    return key.alarm ? `It has been clear since ${moment(key.turning)}, and must stay so for ${settings.clear_for}.`
      : `It has breached since ${moment(key.turning)}, and must do so for ${settings.for}.`;
  }
  if (rule.kind === 'window') return windowReason(rule, key);
  if (rule.kind === 'pattern') return patternReason(key);
  if (!key.alarm) return `The last value, ${number(key.value)}, is within its limit.`;
  const margin = settings.clear_margin === '0' ? '' : ` by ${settings.clear_margin}`;
  return `The last value is ${number(key.value)}. It clears when a value is back within the limit${margin}.`;
}

const limitsOf = (window) => ['above', 'below'].filter((name) => name in window).map((name) => `${name} ${window[name]}`).join(', ');

const windowTable = (windows) => table([
  ['Open window', (w) => `${moment(w.start)} – ${moment(w.end)}${w.fired ? ', judged' : ''}`],
  ['Readings', (w) => count(w.count), 'number'], ['Value', (w) => number(w.value), 'number'], ['Limit', limitsOf],
], windows, (w) => ({ 'data-key': w.end }));

const partialTable = (partials) => table([
  ['Match begun', (p) => moment(p.start)],
  ['Has', (p) => Object.entries(p.counts).map(([step, n]) => `${step} × ${n}`).join(', ')],
  ['Waits for', (p) => p.step], ['Until', (p) => moment(p.deadline)],
], partials, () => ({}));

// whyCard takes the key's state, or null if the rule does not know it, and its settings by name.
export function whyCard(rule, key, settings, refresh) {
  const answer = note('neutral', reason(rule, key, settings));
  if (!key) return card('Why has this not fired?', answer);
  const target = { rule: rule.id, key: key.key };
  return card(key.alarm ? 'When will this clear?' : 'Why has this not fired?', stack(answer,
    facts([
      ['Last reading', key.last ? `${ago(key.arrived)}, stamped ${moment(key.last)}` : 'never heard'],
      ['Last value', key.value !== undefined && number(key.value)],
      ['Its clock', key.last && (skew(key.skew) ?? 'in step with the gateway')],
      ['Came through', key.last && key.input],
      ['Held back', key.held && `a reading stamped ${moment(key.held)}, until the next confirms that time`],
    ]),
    key.windows && windowTable(key.windows),
    key.pattern?.partials.length > 0 && partialTable(key.pattern.partials),
    key.pattern?.waiting > 0 && hint(`${plural(key.pattern.waiting, 'reading')} waiting for stragglers.`)),
  h('span', { class: 'bar' }, !key.alarm && shelfButton(target, key.shelved_until, refresh), forgetButton(target, refresh)));
}
