// The list of recent alerts. Each opens to its details, and a pattern's to a timeline of its events.
import { OWN_RULE } from './alarms.js';
import { request } from './api.js';
import { h, render, s } from './dom.js';
import { moment, number, plural, span } from './format.js';
import { age, badge, button, card, facts, hint, rows, ruleLink, stack } from './parts.js';
import { extent, linear } from './scale.js';

const FIRST_SHOWN = 8;
const MOST_SHOWN = 500;

const keyText = (key) => {
  const parts = Object.values(key);
  return parts.length === 1 ? parts[0] : parts.map((part) => part.replace(/[\\,]/g, '\\$&')).join(',');
};

// An id or a time in nanoseconds has more digits than a number here can hold, so it is kept as text.
const keepLongIntegers = (_, value, parsed) => (/^-?\d{16,}$/.test(parsed?.source) ? parsed.source : value);

// asTime reads the usual spellings of a time: an epoch in any unit, told by its size, or a date.
function asTime(value) {
  if (typeof value !== 'number' && typeof value !== 'string') return NaN;
  const epoch = Number(value);
  if (Number.isNaN(epoch)) return Date.parse(value);
  return epoch < 9e8 ? NaN : epoch * 1000 ** (1 - Math.floor(Math.log10(epoch / 1e8) / 3));
}

// eventTimes finds the field that the match was timed by: the one that spans what the match did.
// Without one, such as for a rule on arrival time, it returns null.
function eventTimes(events, length) {
  const at = (event, path) => path.reduce((value, name) => value?.[name], event);
  const paths = (value) => (value && typeof value === 'object'
    ? Object.entries(value).flatMap(([name, inner]) => paths(inner).map((rest) => [name, ...rest])) : [[]]);
  return paths(events[0].payload)
    .map((path) => events.map(({ payload }) => asTime(at(payload, path))))
    .find((times) => Math.abs(extent(times)[1] - extent(times)[0] - length) < 2) ?? null;
}

function timeline(alert) {
  const events = Object.entries(alert.events).flatMap(([step, payloads]) => payloads.map((payload) => ({ step, payload })));
  if (!events.length) return null;
  const length = new Date(alert.end) - new Date(alert.start);
  const times = eventTimes(events, length);
  const places = times ?? events.map((_, i) => i);
  const [first, last] = extent(places);
  const x = linear([first, Math.max(last, first + 1)], [0, 100]);
  const offset = (i) => (times ? `+${number((times[i] - first) / 1000)} s` : `#${i + 1}`);
  const dot = (step) => (event, i) => event.step === step
    && s('circle', { cx: `${x(places[i])}%`, cy: '50%', r: 6 }, s('title', {}, `${offset(i)} ${JSON.stringify(event.payload)}`));
  return [
    h('div', { class: 'timeline' },
      Object.entries(alert.events).map(([step, payloads]) => [
        h('span', {}, h('strong', {}, step), ` × ${payloads.length}`),
        s('svg', { 'aria-hidden': 'true' }, s('line', { x2: '100%', y1: '50%', y2: '50%' }), events.map(dot(step)))]),
      h('p', { class: 'ends hint' }, h('span', {}, moment(alert.start)), h('span', {}, times ? span(length) : 'in order'), h('span', {}, moment(alert.end)))),
    events.length < alert.count && hint(`Showing ${events.length} of ${plural(alert.count, 'reading')}.`),
    h('pre', { tabindex: 0 }, events.map((event, i) => `${event.step} ${offset(i)} ${JSON.stringify(event.payload)}`).join('\n'))];
}

const details = (alert) => stack(
  facts([
    ['Rule', alert.rule === OWN_RULE ? 'this gateway' : h('a', { href: ruleLink(alert.rule, keyText(alert.key)) }, alert.name ?? alert.rule)],
    ...Object.entries(alert.key),
    ['Severity', alert.severity],
    ['Raised', moment(alert.at)],
    ['Covers', alert.start !== alert.end && `${moment(alert.start)} to ${moment(alert.end)}, ${plural(alert.count, 'reading')}`],
    ['Revision', alert.revision || null], ['By', alert.by], ['Note', alert.note],
    ...Object.entries(alert.fields ?? {}).map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
    ...Object.entries(alert.labels),
  ]),
  alert.events && timeline(alert));

// alertsCard shows the alerts that match filter, {rule, key}. While one is open, the list holds still.
export function alertsCard(filter, refresh) {
  const element = stack();
  let limit = FIRST_SHOWN;
  let alerts = [];
  const opened = new Set();

  const toggle = (alert) => () => {
    if (!opened.delete(alert.id)) opened.add(alert.id);
    draw();
  };
  const row = (alert) => h('li', { class: 'alert', 'data-key': alert.id }, h('details', {},
    h('summary', { class: 'line', onclick: toggle(alert) },
      badge({ firing: alert.severity, resolved: 'good' }[alert.status] ?? 'neutral', alert.status),
      h('span', { class: 'message' }, alert.message), age(alert.at)),
    opened.has(alert.id) && details(alert)));
  const more = () => { limit = Math.min(limit * 4, MOST_SHOWN); refresh(); };
  const draw = () => render(element, card('Recent alerts', rows(alerts.map(row), 'No alerts yet.'),
    opened.size > 0 ? hint('Paused while one is open')
      : alerts.length === limit && limit < MOST_SHOWN && button('Show more', more, { class: 'quiet' })));

  return {
    element,
    latestMatch: () => alerts.find((alert) => alert.events),
    async update() {
      if (!opened.size) {
        const response = await request('GET', 'api/alerts', { query: { ...filter, limit } });
        const latest = JSON.parse(await response.text(), keepLongIntegers);
        if (!opened.size) alerts = latest;
      }
      draw();
    },
  };
}
