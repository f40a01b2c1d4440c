// The lists that rules look values up in.
import { get, request } from './api.js';
import { changesCard } from './changes.js';
import { h, render } from './dom.js';
import { plural } from './format.js';
import { attempt, badge, bar, button, confirm, errorLine, field, form, hint, link, note, rows, stack, toast } from './parts.js';

const listPath = (name) => `api/lists/${encodeURIComponent(name)}`;

const listRow = (list) => h('li', { class: 'row tight', 'data-key': list.name },
  h('div', {}, h('a', { href: link('list', { id: list.name }) }, h('strong', {}, list.name))),
  list.origin === 'central' && badge('info', 'central'), hint(plural(list.size, 'entry', 'entries')));

export function listsView() {
  const content = h('div');
  return {
    title: 'Lists',
    section: 'lists',
    update: async () => render(content, rows((await get('api/lists')).map(listRow), 'There are no lists yet.')),
    nodes: [
      bar(h('h1', {}, 'Lists'), h('a', { class: 'button primary', href: link('list') }, 'New list')),
      h('section', { class: 'card' },
        hint('A rule looks a value up with ', h('code', {}, 'in list("name")'), ', or waits to hear from every entry with ', h('code', {}, 'expect: name'), '.'),
        content)],
  };
}

export function listView({ id }) {
  const name = h('input', { name: 'name', required: true, value: id, readonly: Boolean(id), autocapitalize: 'off' });
  const entries = h('textarea', { name: 'entries', rows: 14, spellcheck: 'false', autocapitalize: 'off' });
  const [error, remarks, changes] = [errorLine(), stack(), stack()];
  let version;

  const leave = (done) => { toast(done); location.hash = link('lists'); };
  const save = () => attempt(async () => {
    const body = { entries: entries.value.split('\n').map((entry) => entry.trim()).filter(Boolean) };
    try {
      await request('PUT', listPath(name.value.trim()), { body, version, create: !id });
    } catch (failure) {
      if (failure.status !== 412 || !id) throw failure;
      const theirs = await get(listPath(id));
      version = theirs.version;
      render(remarks, note('warning', h('p', {}, h('strong', {}, 'Not saved. '),
        'Someone else changed this list while you were editing. It is now as follows. Save again to replace it.'), h('pre', {}, theirs.entries.join('\n'))));
      return;
    }
    leave('Saved.');
  }, error);
  const remove = () => confirm(`Delete ${id}?`, hint('A list that a rule uses cannot be deleted.'), 'Delete', async () => {
    await request('DELETE', listPath(id), { version });
    leave('Deleted.');
  });
  const actions = bar(h('div', { class: 'bar' }, h('button', { class: 'primary' }, 'Save'), h('a', { class: 'button', href: link('lists') }, 'Cancel')),
    id && button('Delete list', remove, { class: 'danger' }));
  // Until the entries are here, saving would empty the list.
  actions.hidden = Boolean(id);

  async function load() {
    const list = await get(listPath(id));
    version = list.version;
    entries.value = list.entries.join('\n');
    entries.readOnly = list.origin === 'central';
    actions.hidden = entries.readOnly;
    render(remarks, entries.readOnly && note('info', 'This list comes from the central database. Change it there.'));
    render(changes, await changesCard(id)(version));
  }

  return {
    title: id ?? 'New list',
    section: 'lists',
    update: () => id && !version && attempt(load, error),
    nodes: [h('h1', {}, id ?? 'New list'), h('div', { class: 'columns' },
      h('section', { class: 'card' }, form(save, remarks, field('Name', name),
        field('Entries', entries, 'One on each line: a value, or a network such as 198.51.100.0/24.'), error, actions)),
      changes)],
  };
}
