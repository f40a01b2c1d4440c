// The form for the settings of a rule or of one key, with what a change would have done.
import { request, rulePath } from './api.js';
import { h, render } from './dom.js';
import { ago, count, plural, sentence, span } from './format.js';
import { afterTyping, attempt, bar, button, errorLine, form, hint, note } from './parts.js';

const LABELS = new Map(Object.entries({
  above: 'Alarm above', below: 'Alarm below', window: 'Window', within: 'Within', silent_for: 'Silent for',
  for: 'Must breach for', clear_margin: 'Margin to clear', clear_for: 'Must be clear for',
}));
const ORIGINS = { default: 'default', definition: 'from the definition', central: 'from the central database', local: 'changed here' };
// Only these can be judged again from kept results; the others change the results themselves.
const PREVIEWED = ['above', 'below', 'clear_margin', 'for', 'clear_for'];
const LASTING = [['', 'Until changed'], ['1h', 'For 1 hour'], ['8h', 'For 8 hours'], ['1d', 'For 1 day'], ['7d', 'For 1 week']];

// settingsFor lists the settings in force for a key, or for the whole rule if key is empty.
export function settingsFor(rule, key) {
  const own = key ? rule.settings.filter((setting) => setting.key === key) : [];
  return rule.settings.filter((setting) => !setting.key)
    .map((shared) => own.find(({ name }) => name === shared.name) ?? { ...shared, inherited: Boolean(key) });
}

function previewNote(preview, changed, keys) {
  const others = changed.some((name) => !PREVIEWED.includes(name));
  if (!changed.some((name) => PREVIEWED.includes(name))) return hint('The kept history cannot tell what this change would have done.');
  if (!preview.values) return hint('There is no history yet to try this on.');
  const { current, proposed } = preview;
  const sampled = keys > preview.keys ? ` The history holds ${count(preview.keys)} of the ${count(keys)} keys.` : '';
  return note(proposed.alerts > current.alerts ? 'warning' : 'info',
    h('p', {}, 'This would have raised ', h('strong', {}, plural(proposed.alerts, 'alert')),
      keys > 1 && proposed.alerts > 0 && ` on ${plural(proposed.keys, 'key')}`,
      ` over the last ${span(new Date(preview.to) - new Date(preview.from))}, against ${count(current.alerts)} with the saved settings.`),
    (sampled || others) && hint(sampled, others && ' Only the change to limits is counted.'));
}

// SettingsForm edits the settings of rule id, or of its key. It calls onDraft when what is typed changes,
// and onSaved when the gateway has taken it.
export class SettingsForm {
  #path; #key; #onDraft; #onSaved;
  #rule = null;
  #drafts = new Map(); // what has been typed and differs from the saved value, by name
  #basis = null; // the version that the drafts were typed against
  #previews = 0;
  #unanswered = false; // the last preview did not reach the gateway
  #fields = h('div', { class: 'stack' });
  #preview = h('div', { class: 'preview', 'aria-live': 'polite' });
  #error = errorLine();
  #lasting = h('select', { 'aria-label': 'How long the change lasts' }, LASTING.map(([value, text]) => h('option', { value }, text)));
  #actions = bar(h('button', { class: 'primary' }, 'Save'), button('Cancel', () => this.#discard()), this.#lasting);
  #pending = h('div', { class: 'stack pending', hidden: true }, this.#preview, this.#error, this.#actions);
  #previewSoon = afterTyping(() => this.#loadPreview());
  element = form(() => this.#save(), this.#fields, this.#pending);

  constructor(id, key, onDraft, onSaved) {
    this.#path = (rest) => rulePath(id, rest);
    this.#key = key || undefined;
    this.#onDraft = onDraft;
    this.#onSaved = onSaved;
  }

  show(rule) {
    // An answer that set out before a save must not bring the old values back.
    if (!this.#rule || rule.version >= this.#rule.version) this.#rule = rule;
    if (this.#unanswered) this.#previewSoon();
    this.#draw();
  }

  // limits gives the chart its lines: each as typed, if that is a number, and as saved.
  limits() {
    const toNumber = (text) => (text?.trim() && Number.isFinite(Number(text)) ? Number(text) : undefined);
    return this.#settings().filter(({ name }) => name === 'above' || name === 'below')
      .map(({ name, value }) => ({ name, value: toNumber(this.#drafts.get(name)) ?? toNumber(value), saved: toNumber(value) }))
      .filter((limit) => limit.value !== undefined);
  }

  get editing() { return this.#drafts.size > 0; }

  // set is typing, by other means.
  set(name, value) {
    this.#input(name).value = value;
    this.#typed(name, String(value));
  }

  // #settings are the built-in ones in the order of LABELS, and then the rule's params.
  #settings() {
    const all = settingsFor(this.#rule, this.#key);
    return [...[...LABELS.keys()].flatMap((label) => all.filter(({ name }) => name === label)),
      ...all.filter(({ name }) => !LABELS.has(name) && name !== 'enabled')];
  }

  #input(name) { return [...this.#fields.querySelectorAll('input')].find((input) => input.name === name); }

  #typed(name, text) {
    if (!this.#drafts.size) this.#basis = this.#rule.version;
    if (text === this.#settings().find((setting) => setting.name === name).value) this.#drafts.delete(name);
    else this.#drafts.set(name, text);
    this.#error.textContent = '';
    this.#draw();
    this.#previewSoon();
    this.#onDraft();
  }

  #draw() {
    const settings = this.#settings();
    render(this.#fields, settings.map((setting) => this.#row(setting)));
    for (const { name, value } of settings) {
      if (!this.#drafts.has(name) && this.#input(name).value !== value) this.#input(name).value = value;
    }
    this.#pending.hidden = !this.#drafts.size;
  }

  #row({ name, value, origin, inherited, under, expires }) {
    const id = `setting-${name}`;
    const label = LABELS.get(name) ?? name;
    const revert = () => attempt(() => this.#send({ [name]: null }, this.#rule.version));
    return h('div', { class: `setting${this.#drafts.has(name) ? ' changed' : ''}`, 'data-key': name },
      h('label', { for: id }, label),
      h('input', {
        id, name, placeholder: 'not set', spellcheck: 'false', 'aria-describedby': `${id}-origin`,
        oninput: (event) => {
          this.#typed(name, event.target.value);
          event.target.scrollIntoView({ block: 'nearest' }); // On a phone, the Save bar has just come up over it.
        },
        onkeydown: (event) => { if (event.key === 'Escape') this.#discard(); },
      }),
      h('p', { class: 'origin', id: `${id}-origin` },
        this.#drafts.has(name) && `saved: ${value || 'not set'}, `,
        inherited ? 'as the whole rule' : ORIGINS[origin],
        expires && `, ends ${ago(expires)}`,
        origin === 'local' && !inherited && button(under ? `Revert to ${under}` : 'Revert', revert, { class: 'quiet' })));
  }

  // Emptying a value that was changed here reverts it.
  #body() {
    const revertible = (name) => this.#settings().some((s) => s.name === name && s.origin === 'local' && !s.inherited);
    return Object.fromEntries([...this.#drafts].map(([name, text]) => [name, !text.trim() && revertible(name) ? null : text]));
  }

  async #loadPreview() {
    const mine = ++this.#previews;
    let content = null;
    this.#unanswered = false;
    if (this.#drafts.size) {
      const changed = [...this.#drafts.keys()];
      try {
        const response = await request('POST', this.#path('/preview'), { query: { key: this.#key }, body: this.#body() });
        content = previewNote(await response.json(), changed, this.#key ? 1 : this.#rule.state.keys);
      } catch (failure) {
        this.#unanswered = !failure.status;
        content = h('p', { class: 'error' }, sentence(failure.message));
      }
    }
    if (mine === this.#previews) render(this.#preview, content);
  }

  async #send(body, version, lasting) {
    const response = await request('PATCH', this.#path('/settings'), { query: { key: this.#key, for: lasting }, body, version });
    this.#rule = await response.json();
    if (this.#basis === version) this.#basis = this.#rule.version;
    for (const name of Object.keys(body)) this.#drafts.delete(name);
    this.#draw();
    this.#onSaved();
  }

  async #save() {
    if (!this.#drafts.size) return;
    try {
      await this.#send(this.#body(), this.#basis, this.#lasting.value || undefined);
      this.#discard();
    } catch (failure) {
      render(this.#preview);
      this.#error.textContent = sentence(failure.message);
      if (failure.status === 412) await attempt(() => this.#showConflict());
    }
  }

  async #showConflict() {
    this.show(await (await request('GET', this.#path(''))).json());
    this.#basis = this.#rule.version;
    this.#error.textContent = 'Not saved: someone else changed this rule while you were editing. Their values are shown as saved. Save again to go ahead.';
    this.#previewSoon();
  }

  #discard() {
    this.#drafts.clear();
    this.#lasting.value = '';
    this.#error.textContent = '';
    render(this.#preview);
    this.#draw();
    this.#onDraft();
  }
}
