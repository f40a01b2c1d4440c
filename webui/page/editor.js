// Creating, editing and deleting a rule: as a form for a window rule, and as YAML for anything.
import { get, request, rulePath } from './api.js';
import { h, render } from './dom.js';
import { sentence } from './format.js';
import { afterTyping, attempt, bar, button, confirm, errorLine, form, hint, link, note, ruleLink, toast } from './parts.js';
import { windowForm } from './window-form.js';

const LEAST_LINES = 12;
const EXAMPLES = {
  Window: 'id: too-warm\nfrom: sensors/#\nkey: [sensorId]\nwindow: 5m\nvalue: avg(temperature)\nabove: 30\n',
  Reading: 'id: boiler-hot\nfrom: sensors/#\nkey: [sensorId]\nvalue: temperature\nabove: 90\nclear_margin: 2\nfor: 30s\n',
  Silence: 'id: gone-quiet\nfrom: sensors/#\nkey: [sensorId]\nsilent_for: 10m\n',
  Pattern: 'id: guessed-password\nfrom: logins\nkey: [user]\nwithin: 1m\npattern:\n'
    + '  - {name: failed, where: result == "denied", times: 3+}\n  - {name: passed, where: result == "ok"}\n',
};

// yamlEditor is a text box that checks the rule as it is typed, and marks the lines at fault.
function yamlEditor() {
  const gutter = h('ol', { 'aria-hidden': 'true' });
  const verdict = h('div', { class: 'mistakes', id: 'mistakes', 'aria-live': 'polite' });
  const text = h('textarea', {
    name: 'yaml', spellcheck: 'false', autocapitalize: 'off', wrap: 'off', 'aria-label': 'The rule in YAML', 'aria-describedby': 'mistakes',
    oninput: () => { numberLines([]); checkSoon(); },
  });

  function numberLines(mistakes) {
    const lines = text.value.split('\n');
    text.rows = Math.max(lines.length, LEAST_LINES);
    render(gutter, lines.map((_, i) => h('li', { class: mistakes.some(({ line }) => line === i + 1) && 'wrong' }, i + 1)));
  }
  function goTo(line) {
    const lines = text.value.split('\n');
    const start = lines.slice(0, line - 1).reduce((sum, earlier) => sum + earlier.length + 1, 0);
    text.focus();
    text.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  }
  function showFailure({ message, mistakes = [] }) {
    numberLines(mistakes);
    render(verdict, note('critical', mistakes.length ? mistakes.map((mistake) => h('p', {},
      mistake.line && button(`Line ${mistake.line}`, () => goTo(mistake.line), { class: 'quiet' }),
      mistake.message, mistake.remedy && `; ${mistake.remedy}`)) : sentence(message)));
  }
  const checkSoon = afterTyping(async () => {
    const checked = text.value;
    const failure = await request('POST', 'api/check', { body: checked }).then(() => null, (refusal) => refusal);
    if (text.value !== checked) return;
    if (failure) showFailure(failure);
    else render(verdict, hint('No mistakes found.'));
  });

  return {
    text,
    element: h('div', { class: 'stack' }, h('div', { class: 'editor' }, gutter, text), verdict),
    set(yaml) { text.value = yaml; text.oninput(); },
  };
}

function newRule() {
  const [simple, editor, error] = [windowForm(), yamlEditor(), errorLine()];
  const examples = bar(h('span', { class: 'hint' }, 'Start from an example:'),
    Object.entries(EXAMPLES).map(([kind, yaml]) => button(kind, () => editor.set(yaml), { class: 'quiet' })));
  const create = (body) => attempt(async () => {
    const created = await (await request('POST', 'api/rules', { body: body() })).json();
    toast('Created.');
    location.hash = ruleLink(created.id);
  }, error);
  const actions = () => bar(h('button', { class: 'primary' }, 'Create rule'), h('a', { class: 'button', href: link('rules') }, 'Cancel'));
  const forms = {
    'Window rule': form(() => create(simple.rule), simple.element, actions()),
    YAML: form(() => create(() => editor.text.value), examples, editor.element, actions()),
  };
  const tabs = bar();

  async function carryOver() {
    const yaml = await request('POST', 'api/check', { body: simple.rule() }).then((response) => response.text(), () => EXAMPLES.Window);
    if (!editor.text.value) editor.set(yaml);
  }
  function choose(chosen) {
    error.textContent = '';
    for (const [name, element] of Object.entries(forms)) element.hidden = name !== chosen;
    render(tabs, Object.keys(forms).map((name) => button(name, () => choose(name), { 'aria-pressed': String(name === chosen) })));
    if (chosen === 'YAML' && !editor.text.value) carryOver();
  }
  choose('Window rule');

  return {
    title: 'New rule',
    update: async () => simple.offer(await get('api/seen')),
    nodes: [h('h1', {}, 'New rule'), h('section', { class: 'card' }, tabs, Object.values(forms), error)],
  };
}

function existingRule(id) {
  const [editor, error, remarks] = [yamlEditor(), errorLine(), h('div', { class: 'stack' })];
  let version;

  async function load() {
    const response = await request('GET', rulePath(id, '/yaml'));
    version = response.headers.get('ETag').match(/\d+/)[0];
    return response.text();
  }
  const save = () => attempt(async () => {
    try {
      await request('PUT', rulePath(id), { body: editor.text.value, version });
    } catch (failure) {
      if (failure.status !== 412) throw failure;
      render(remarks, note('warning', h('p', {}, h('strong', {}, 'Not saved. '),
        'Someone else changed this rule or its settings while you were editing. It is now as follows. Save again to replace it.'), h('pre', {}, await load())));
      return;
    }
    toast('Saved.');
    location.hash = ruleLink(id);
  }, error);
  const remove = () => confirm(`Delete ${id}?`, hint('Its active alarms are resolved, and its settings go with it.'), 'Delete', async () => {
    await request('DELETE', rulePath(id), { version });
    toast('Deleted.');
    location.hash = link('rules');
  });
  const actions = bar(h('div', { class: 'bar' }, h('button', { class: 'primary' }, 'Save'), h('a', { class: 'button', href: ruleLink(id) }, 'Cancel')),
    button('Delete rule', remove, { class: 'danger' }));

  async function update() {
    if (version) return;
    const rule = await get(rulePath(id));
    editor.set(await load());
    actions.hidden = rule.origin === 'central';
    editor.text.readOnly = actions.hidden;
    const tweaked = rule.settings.some(({ origin }) => origin === 'local' || origin === 'central');
    render(remarks, actions.hidden ? note('info', 'This definition comes from the central database. Change it there, or tweak its settings here.')
      : tweaked && note('info', "Some settings in force differ from this definition. They are on the rule's page."));
  }

  return {
    title: `Edit ${id}`,
    update: () => attempt(update, version ? null : error),
    nodes: [h('h1', {}, id), h('section', { class: 'card' }, form(save, remarks, editor.element, error, actions))],
  };
}

export const editorView = ({ id }) => ({ section: 'rules', ...(id ? existingRule(id) : newRule()) });
