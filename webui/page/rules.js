// The list of rules, and a rule in one sentence.
import { getPage } from './api.js';
import { h, render } from './dom.js';
import { plural } from './format.js';
import { badge, bar, empty, hint, link, pager, rows, ruleLink } from './parts.js';

const PAGE = 50;

// describe words a definition under settings, which are by name.
export function describe({ kind, definition }, settings) {
  const each = definition.key ? ` for each ${definition.key.join(' and ')}` : '';
  const limits = ['above', 'below'].filter((name) => name in settings).map((name) => `${name} ${settings[name]}`).join(' or ');
  const lasting = settings.for && settings.for !== '0s' ? ` for ${settings.for}` : '';
  const when = {
    window: () => `${definition.value} over ${settings.window} is ${limits}${lasting}`,
    reading: () => `${definition.value} is ${limits}${lasting}`,
    silence: () => `${definition.value ? `no ${definition.value}` : 'nothing'} arrives for ${settings.silent_for}`,
    pattern: () => `readings match ${definition.pattern.map((step) => (step.not ? 'no ' : '') + step.name).join(', then ')}`
      + (settings.within ? ` within ${settings.within}` : ''),
  };
  return `Alerts${each} when ${when[kind]()}.`;
}

export const ruleBadges = (rule) => [
  badge('neutral', rule.kind),
  rule.origin === 'central' && badge('info', 'central'),
  rule.settings.some((setting) => setting.origin === 'local') && badge('info', 'tweaked here'),
  !rule.effective.enabled && badge('warning', 'disabled'),
].filter(Boolean).map((item) => [' ', item]);

const ruleRow = (rule) => h('li', { class: 'row', 'data-key': rule.id },
  h('div', {},
    h('p', {}, h('a', { href: ruleLink(rule.id) }, h('strong', {}, rule.definition.name ?? rule.id)), ruleBadges(rule)),
    hint(describe(rule, rule.effective))),
  rule.state.alarms > 0 && badge(rule.definition.severity ?? 'warning', plural(rule.state.alarms, 'alarm')),
  hint(plural(rule.state.keys, 'key')));

export function rulesView({ refresh }) {
  const pages = pager('Search rules', PAGE, refresh);
  const list = h('div');

  async function update() {
    const { items, total } = await getPage('api/rules', pages.query());
    pages.show(total);
    render(list, total || pages.search.value ? rows(items.map(ruleRow), 'No rule matches.')
      : empty('There are no rules yet, so nothing can raise an alert.'));
  }

  return {
    title: 'Rules',
    section: 'rules',
    update,
    nodes: [
      bar(h('h1', {}, 'Rules'), h('a', { class: 'button primary', href: link('edit') }, 'New rule')),
      h('section', { class: 'card' }, bar(pages.search), list, pages.buttons)],
  };
}
