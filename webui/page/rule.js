// One rule, or one key of it: the chart, the settings, and why it did or did not fire.
import { alarmRow } from './alarms.js';
import { alertsCard } from './alerts.js';
import { get, getPage, request, rulePath, url } from './api.js';
import { changesCard, ownSettingsCard } from './changes.js';
import { Chart } from './chart.js';
import { fitNotes, setAsideCard } from './data.js';
import { h, render } from './dom.js';
import { ago, count, moment, now, plural } from './format.js';
import { keyTable, traceOf } from './keys.js';
import { attempt, badge, bar, button, card, confirm, empty, hint, link, note, pager, problemList, ruleLink, stack, toast } from './parts.js';
import { describe, ruleBadges } from './rules.js';
import { SettingsForm, settingsFor } from './settings.js';
import { byGatewayClock, whyCard } from './why.js';

const KEYS_SHOWN = 20;
const NOTE_HEIGHT = 80;
const POINTS = { rule: 160, key: 600 };
const SPANS = [['15m', '15 min'], ['2h', '2 h'], ['1d', '1 day'], [undefined, 'All']];

const orNull = (answer) => answer.catch((failure) => {
  if (failure.status !== 404) throw failure;
  return null;
});
const byName = (settings) => Object.fromEntries(settings.filter(({ value }) => value).map(({ name, value }) => [name, value]));

function heading(rule, key, refresh) {
  const settings = settingsFor(rule, key);
  const enabled = settings.find(({ name }) => name === 'enabled');
  const name = rule.definition.name ?? rule.id;
  // Going back to what the definition says is a revert, so that no tweak is left behind.
  const turn = async (on) => {
    const reverts = enabled.origin === 'local' && !enabled.inherited && enabled.under === String(on);
    await request('PATCH', rulePath(rule.id, '/settings'), { query: { key }, body: { enabled: reverts ? null : on } });
    refresh();
  };
  const disable = () => confirm(`Disable ${key ? `${name} for ${key}` : name}?`,
    hint('Its active alarms are resolved, and it raises no more until it is enabled again.'), 'Disable', () => turn(false));
  return bar(
    h('div', {},
      hint(h('a', { href: link('rules') }, 'Rules'), ' / ', key ? h('a', { href: ruleLink(rule.id) }, name) : rule.id),
      h('h1', {}, key ?? name, key ? enabled.value === 'false' && [' ', badge('warning', 'disabled')] : ruleBadges(rule)),
      hint(describe(key ? { ...rule, definition: { ...rule.definition, key: null } } : rule, byName(settings)))),
    enabled.value === 'true' ? button('Disable', disable) : button('Enable', () => attempt(() => turn(true))),
    !key && h('a', { class: 'button', href: link('edit', { id: rule.id }) }, rule.origin === 'central' ? 'Definition' : 'Edit'));
}

// effectOf says when a change that was just saved applies: for a window rule, when the open windows end.
function effectOf(kind, keys) {
  const ends = keys.filter((key) => key.windows).map((key) => byGatewayClock(key, key.windows[0].end));
  const from = Math.max(...ends);
  return () => (kind === 'window' && from > now()
    ? `Open windows finish under the old values. The new ones apply from ${moment(from)}, ${ago(from)}.` : 'It is in effect now.');
}

export function ruleView({ id, query, refresh }) {
  const key = query.get('key') || undefined;
  let rule = null;
  let keys = [];
  let lead = null;
  let span;
  let saved = null;

  const settings = new SettingsForm(id, key, () => { if (settings.editing) saved = null; drawChart(); }, () => {
    saved = effectOf(rule.kind, keys);
    // On a phone, the note under the form may be out of sight.
    if (settings.element.getBoundingClientRect().bottom + NOTE_HEIGHT > innerHeight) toast(`Saved. ${saved()}`);
    refresh();
  });
  const chart = new Chart((name, value) => settings.set(name, value));
  const pages = pager('Search keys', KEYS_SHOWN, refresh);
  const alerts = alertsCard({ rule: id, key }, refresh);
  const changes = changesCard(id);
  const [top, aside, side, effect, keyList] = [stack(), stack(), stack(), stack(), stack()];
  const why = h('div', { class: 'stack why' });
  const [spans, legend] = [h('span', { class: 'bar spans' }), hint()];
  const chartCard = card('Recent values', [chart.element, legend], spans);
  const keysCard = card('Keys', [keyList, pages.buttons], pages.search);
  const body = h('div', { class: 'columns rule', hidden: true },
    stack(chartCard, why, keysCard, alerts.element, aside),
    stack(card(key ? 'Settings for this key' : 'Settings', [settings.element, effect]), side));

  function drawChart() {
    const limits = settings.limits();
    const ownLimit = new Set(key ? [] : rule.settings.filter(({ name }) => name === 'above' || name === 'below').map((setting) => setting.key));
    const lines = Object.fromEntries(limits.map(({ name, value }) => [name, value]));
    chart.show(keys.map((found) => ({
      ...traceOf(found, ownLimit.has(found.key) ? {} : lines), lead: keys.length === 1 || found.key === lead,
    })), limits);
    render(effect, saved && note('good', h('strong', {}, 'Saved. '), saved()));
  }

  function drawChartTools(total) {
    render(spans, SPANS.map(([value, text]) => button(text, () => { span = value; refresh(); }, { 'aria-pressed': String(span === value) })));
    render(legend, 'Drag a limit, or type it, to see what it would have done. ',
      rule.kind === 'window' && 'A hollow dot is a window that is still open. ',
      key && keys[0]?.points.length === 0 && !span && 'No earlier values are kept for this key; new ones will be. ',
      total > keys.length && `Showing the ${keys.length} keys listed below, of ${count(total)}. `,
      h('a', { href: url(rulePath(id, '/history.csv'), { key }), download: true }, 'Download CSV'));
  }

  async function loadKeys(single) {
    if (!single) return getPage(rulePath(id, '/keys'), { ...pages.query(), points: POINTS.rule, span });
    const found = await orNull(get(rulePath(id, '/key'), { key, points: POINTS.key, span }));
    return { items: found ? [found] : [], total: 0 };
  }

  function noKeys() {
    const search = pages.query().search;
    return search ? empty('No key matches. ', h('a', { href: ruleLink(id, search) }, `Why is ${search} not here?`))
      : empty('This rule has taken no reading yet. ', h('a', { href: link('data') }, 'See what is arriving.'));
  }

  async function update(status) {
    rule = await orNull(get(rulePath(id)));
    body.hidden = !rule;
    if (!rule) return render(top, h('h1', {}, 'No such rule'), empty(`There is no rule ${id}. It may have been deleted.`));
    const single = Boolean(key) || !rule.definition.key;
    const [page, seen, setAside, history] = await Promise.all([
      loadKeys(single), get('api/seen'), setAsideCard(id, key), changes(rule.version), alerts.update()]);
    keys = page.items;
    const problems = status.problems.filter((problem) => problem.subject === id);
    const alarm = single && keys[0]?.alarm;
    render(top, heading(rule, key, refresh),
      alarm && h('section', { class: 'card' }, h('ul', { class: 'rows alone' }, alarmRow(alarm, refresh))),
      problems.length > 0 && card(plural(problems.length, 'problem'), problemList(problems)), fitNotes(seen, id));
    render(why, single && whyCard(rule, keys[0], byName(settingsFor(rule, key)), refresh));
    render(keyList, !single && (keys.length ? keyTable(rule, keys, (name) => { lead = name; drawChart(); }) : noKeys()));
    render(aside, setAside);
    render(side, !key && ownSettingsCard(rule), history);
    keysCard.hidden = single;
    chartCard.hidden = rule.kind !== 'window' && rule.kind !== 'reading';
    pages.show(page.total);
    settings.show(rule);
    drawChartTools(page.total);
    return drawChart();
  }

  return { title: key ? `${key} · ${id}` : id, section: 'rules', update, nodes: [top, body] };
}
