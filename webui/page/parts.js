// The small pieces that views share.
import { url } from './api.js';
import { h, render } from './dom.js';
import { ago, count, sentence } from './format.js';

const TOAST_MS = 5000;
const TYPING_PAUSE_MS = 200;
// The gateway pages no deeper than this; search finds the rest.
const DEEPEST_OFFSET = 10000;

export const link = (view, query) => url(`#/${view}`, query);
export const ruleLink = (id, key) => link('rule', { id, key: key || undefined });

export const badge = (tone, text) => h('span', { class: `badge ${tone}` }, text);
export const empty = (...text) => h('p', { class: 'empty' }, text);
export const hint = (...text) => h('p', { class: 'hint' }, text);
export const note = (tone, ...content) => h('div', { class: `note ${tone}` }, content);
export const stack = (...content) => h('div', { class: 'stack' }, content);
export const bar = (...content) => h('div', { class: 'bar' }, content);
export const chips = (texts, tone = '') => h('div', { class: `chips ${tone}` }, texts.map((text) => h('code', {}, text)));
export const age = (time) => h('time', { class: 'hint', datetime: time, title: new Date(time).toString() }, ago(time));
export const button = (text, onclick, attributes) => h('button', { type: 'button', onclick, ...attributes }, text);
export const field = (label, input, help) => h('label', {}, label, input, help && h('span', { class: 'hint' }, help));
export const errorLine = () => h('p', { class: 'error', role: 'alert' });

export const card = (title, content, ...tools) => h('section', { class: 'card', 'data-key': title },
  bar(h('h2', {}, title), tools), content);

export const rows = (items, otherwise) => (items.length ? h('ul', { class: 'rows' }, items) : empty(otherwise));

// facts lists [name, value] pairs, and leaves out those that have no value.
export const facts = (pairs) => h('dl', { class: 'facts' },
  pairs.filter(([, value]) => value || value === 0).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));

// table takes columns as [title, cell(item), class].
export const table = (columns, items, attributesOf) => h('table', {},
  h('thead', {}, h('tr', {}, columns.map(([title, , kind]) => h('th', { class: kind }, title)))),
  h('tbody', {}, items.map((item) => h('tr', attributesOf(item), columns.map(([, cell, kind]) => h('td', { class: kind }, cell(item)))))));

// The gateway puts commands between backticks.
const withCode = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h('code', {}, part) : part));

export const problemList = (problems) => h('ul', { class: 'rows problems' }, problems.map((problem) => h('li', { class: 'marked warning' },
  problem.subject && !problem.message.includes(problem.subject) && h('h3', {}, problem.subject),
  h('p', {}, withCode(problem.message)), problem.remedy && hint(withCode(problem.remedy)))));

let toastTimer;
export function toast(text) {
  const element = document.getElementById('toast');
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => { element.textContent = ''; }, TOAST_MS);
}

// attempt runs a change, and shows why if it fails: in the element given, or else in passing.
export async function attempt(change, error) {
  if (error) error.textContent = '';
  try {
    await change();
  } catch (failure) {
    if (error) error.textContent = sentence(failure.message);
    else toast(sentence(failure.message));
  }
}

// form is a form that calls submit in place of loading a page, and only once at a time.
export function form(submit, ...content) {
  let busy = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    await submit().finally(() => { busy = false; });
  };
  return h('form', { onsubmit, autocomplete: 'off' }, content);
}

// confirm asks before it acts, in a box that stays open if the action fails.
export function confirm(title, content, verb, action) {
  const error = errorLine();
  const submit = () => attempt(async () => { await action(); dialog.close(); }, error);
  const dialog = h('dialog', { 'aria-label': title }, form(submit, h('h2', {}, title), content, error,
    bar(button('Cancel', () => dialog.close()), h('button', { class: 'primary' }, verb))));
  const leave = () => dialog.close();
  addEventListener('hashchange', leave);
  dialog.addEventListener('close', () => { removeEventListener('hashchange', leave); dialog.remove(); });
  document.body.append(dialog);
  dialog.showModal();
}

export function afterTyping(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, TYPING_PAUSE_MS);
  };
}

// pager is the search box and the page buttons of a list that the gateway searches and pages.
export function pager(label, limit, refresh) {
  let offset = 0;
  const turn = (to) => { offset = to; refresh(); };
  const search = h('input', { type: 'search', placeholder: label, 'aria-label': label, oninput: afterTyping(() => turn(0)) });
  const buttons = bar();
  return {
    search,
    buttons,
    query: () => ({ search: search.value.trim() || undefined, offset, limit }),
    show(total) {
      const end = Math.min(offset + limit, total);
      if (offset > 0 && offset >= total) turn(0);
      buttons.hidden = total <= limit;
      render(buttons, hint(`${count(offset + 1)}–${count(end)} of ${count(total)}`),
        button('Previous', () => turn(offset - limit), { disabled: offset === 0 }),
        button('Next', () => turn(end), { disabled: end >= total || end > DEEPEST_OFFSET }));
    },
  };
}
