// Chooses the view for the address, and keeps it fresh.
//
// A view is made by a function that takes {id, query, refresh} and returns
// {title, section, nodes, update(status)}. Its forms are built once, so that typing outlives updates.
import { get, request } from './api.js';
import { dataView } from './data.js';
import { editorView } from './editor.js';
import { sentence, setGatewayTime } from './format.js';
import { listView, listsView } from './lists.js';
import { overviewView } from './overview.js';
import { ruleView } from './rule.js';
import { rulesView } from './rules.js';

const VIEWS = new Map([
  ['rules', rulesView], ['rule', ruleView], ['edit', editorView],
  ['lists', listsView], ['list', listView], ['data', dataView],
]);
const SHORTEST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 10000;
// Pausing this many times as long as an update took bounds what an open page costs a busy gateway.
const PAUSE_FACTOR = 20;

const main = document.getElementById('view');
const stale = document.getElementById('stale');
let view;
let timer;
let updating = false;
let again = false;

async function update(shown) {
  try {
    const status = await get('api/status');
    setGatewayTime(status.time);
    document.getElementById('gateway').textContent = status.gateway;
    document.title = `${status.alarms ? `(${status.alarms}) ` : ''}${shown.title} · ${status.gateway} · weir`;
    const started = performance.now();
    await shown.update?.(status);
    stale.hidden = true;
    return performance.now() - started;
  } catch (error) {
    stale.textContent = `${sentence(error.message)} What you see may be out of date. Trying again…`;
    stale.hidden = false;
    return 0;
  }
}

// refresh updates now, or straight after the update in progress, so that answers never cross.
async function refresh() {
  again = true;
  if (updating) return;
  updating = true;
  clearTimeout(timer);
  let took;
  while (again) {
    again = false;
    took = await update(view);
  }
  updating = false;
  const pause = Math.min(Math.max(took * PAUSE_FACTOR, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
  timer = setTimeout(refresh, document.hidden ? LONGEST_PAUSE_MS : pause);
}

function show() {
  const [path, search] = location.hash.slice(2).split('?');
  const query = new URLSearchParams(search);
  view = (VIEWS.get(path) ?? overviewView)({ id: query.get('id'), query, refresh });
  main.replaceChildren(...view.nodes);
  for (const link of document.querySelectorAll('#top nav a')) {
    if (link.dataset.section === view.section) link.setAttribute('aria-current', 'page');
    else link.removeAttribute('aria-current');
  }
  refresh();
}

addEventListener('hashchange', () => {
  show();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
document.addEventListener('visibilitychange', () => document.hidden || refresh());
document.getElementById('logout').onclick = async () => {
  await request('POST', 'api/logout');
  location.reload();
};
show();
