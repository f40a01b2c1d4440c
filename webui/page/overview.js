// The overview: is everything all right?
import { alarmRow, unseen } from './alarms.js';
import { alertsCard } from './alerts.js';
import { getPage } from './api.js';
import { h, render } from './dom.js';
import { ago, bytes, count, now, plural, span } from './format.js';
import { badge, button, card, facts, hint, link, problemList, rows, stack } from './parts.js';

const FIRST_ALARMS = 6;
const MOST_ALARMS = 1000;
const MOST_PROBLEMS = 50;
const CLOCK_SLACK_MS = 120000;
// A pattern's match is over as soon as it is raised, so it counts against "all is well" for a while instead.
const MATCH_MATTERS_MS = 15 * 60000;

function judge(status, alarms, match) {
  const problems = status.problems.length && `${plural(status.problems.length, 'problem')} to look at.`;
  if (alarms.total) {
    const waiting = alarms.items.filter(unseen);
    return {
      tone: waiting.some((alarm) => alarm.severity === 'critical') ? 'critical' : 'warning',
      headline: plural(alarms.total, 'active alarm'),
      detail: [!waiting.length && 'All acknowledged or shelved.', problems || 'The gateway itself is well.'],
    };
  }
  if (match && now() - new Date(match.at) < MATCH_MATTERS_MS) {
    return { tone: match.severity, headline: 'A pattern has matched', detail: [`${match.name ?? match.rule}, ${ago(match.at)}.`, 'No active alarms.', problems] };
  }
  if (problems) return { tone: 'warning', headline: 'The gateway needs attention', detail: ['No active alarms.', problems] };
  if (!status.messages) return { tone: 'info', headline: 'Waiting for readings', detail: ['None has arrived since weir started.'] };
  return { tone: 'good', headline: 'All is well', detail: ['No active alarms and no problems.'] };
}

function verdict({ tone, headline, detail }, status, rate) {
  const figure = (name, value) => h('div', {}, h('dt', {}, name), h('dd', {}, value));
  return h('section', { class: `verdict ${tone}` },
    h('div', {}, h('h1', { 'aria-live': 'polite' }, headline), h('p', {}, detail.filter(Boolean).join(' '))),
    h('dl', { class: 'figures' },
      figure('Messages/s', rate === null ? '…' : count(Number(rate.toFixed(rate < 10 ? 1 : 0)))),
      figure('Keys', count(status.keys)), figure('Rules', count(status.rules)), figure('Running', span(status.uptime * 1000))));
}

const connection = (name, state, ...details) => h('li', { class: 'row tight' },
  h('div', {}, h('p', {}, name), details.filter(Boolean).map((detail) => hint(detail))), state);

function inputRow(input) {
  const state = input.caught_up ? badge('good', 'up') : badge('warning', 'catching up');
  return connection(input.name, input.up ? state : badge('critical', 'down'),
    input.address && !input.name.includes(input.address) && input.address,
    input.topics?.map((topic) => (topic === '#' ? 'every topic' : topic)).join(', '), input.backlog > 0 && `${plural(input.backlog, 'message')} waiting`);
}

function outputRow(output) {
  const waiting = output.backlog
    ? `${plural(output.backlog, 'alert')} waiting, the oldest for ${span(output.oldest_unsent_seconds * 1000)}` : 'nothing waiting';
  return connection(output.name, output.up ? badge('good', 'up') : badge('critical', 'down'),
    `${count(output.sent)} sent · ${waiting}`, output.late_backlog > 0 && `${plural(output.late_backlog, 'late reading')} waiting`);
}

function syncBadge({ connected, error }) {
  if (!connected) return badge('warning', 'not reached');
  return error ? badge('warning', 'failing') : badge('good', 'in step');
}

const syncCard = (sync) => card('Central database', facts([
  ['Server', sync.server],
  ['Last sync', sync.last_sync ? ago(sync.last_sync) : 'not since weir started'],
  ['Last change', sync.last_change && ago(sync.last_change)],
]), syncBadge(sync));

function gatewayCard({ disk, version, time, set_aside: setAside }) {
  const ahead = new Date(time) - Date.now();
  const aside = setAside.reduce((sum, entry) => sum + entry.count, 0);
  return card('Gateway', facts([
    ['Disk', `${bytes(disk.free_bytes)} free of ${bytes(disk.total_bytes)}`],
    ['Outbox', `${bytes(disk.outbox_bytes)} of ${bytes(disk.outbox_limit)}`],
    ['Set aside', aside ? h('a', { href: link('data') }, count(aside)) : 'nothing'],
    ['Clock', Math.abs(ahead) > CLOCK_SLACK_MS && `${span(ahead)} ${ahead > 0 ? 'ahead of' : 'behind'} this browser's`],
    ['Version', version],
  ]), !disk.durable && badge('critical', 'not saving'));
}

export function overviewView({ refresh }) {
  const [top, urgent, side] = [stack(), stack(), stack()];
  const alerts = alertsCard({}, refresh);
  let limit = FIRST_ALARMS;
  let before = null;
  let rate = null;

  function measure(status) {
    if (before && status.uptime >= before.uptime) {
      if (status.uptime - before.uptime < 1) return;
      rate = Math.max(status.messages - before.messages, 0) / (status.uptime - before.uptime);
    }
    before = status;
  }
  const more = () => { limit = Math.min(limit * 5, MOST_ALARMS); refresh(); };

  async function update(status) {
    const [alarms] = await Promise.all([getPage('api/alarms', { limit }), alerts.update()]);
    const { problems } = status;
    const unlisted = alarms.total - alarms.items.length;
    measure(status);
    render(top, verdict(judge(status, alarms, alerts.latestMatch()), status, rate));
    render(urgent,
      alarms.total > 0 && card('Active alarms', rows(alarms.items.map((alarm) => alarmRow(alarm, refresh))),
        unlisted > 0 && button(`${count(unlisted)} more`, more, { class: 'quiet', disabled: limit === MOST_ALARMS })),
      problems.length > 0 && card('Problems', problemList(problems.slice(0, MOST_PROBLEMS)),
        problems.length > MOST_PROBLEMS && hint(`The first ${MOST_PROBLEMS}; weir status lists all`)));
    render(side,
      card('Inputs', rows(status.inputs.map(inputRow), 'None is configured.')),
      card('Outputs', rows(status.outputs.map(outputRow), 'None is configured.')),
      status.sync && syncCard(status.sync), gatewayCard(status));
  }

  return { title: 'Overview', section: 'overview', update, nodes: [top, h('div', { class: 'columns' }, stack(urgent, alerts.element), side)] };
}
