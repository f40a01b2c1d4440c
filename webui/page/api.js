// Calls to the gateway. One that needs a login waits for it and then goes again, so
// whatever was being typed is still there.
import { askForLogin } from './login.js';

const TIMEOUT_MS = 15000;

// Refusal is the gateway's own no. mistakes lists the faulty lines of a rule.
export class Refusal extends Error {
  constructor(status, body) {
    super(body.error);
    this.status = status;
    this.mistakes = body.mistakes ?? [];
  }
}

// url leaves out undefined parameters, and repeats one that is a list.
export function url(path, query = {}) {
  const pairs = Object.entries(query)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value !== undefined);
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export const rulePath = (id, rest = '') => `api/rules/${encodeURIComponent(id)}${rest}`;

// request sends a string as it is and any other body as JSON. version guards against overwriting
// someone else's change, and create against replacing a list that exists.
export async function request(method, path, { query, body, version, create } = {}) {
  const headers = { 'X-Requested-With': 'weir' };
  if (version !== undefined) headers['If-Match'] = `"${version}"`;
  if (create) headers['If-None-Match'] = '*';
  const text = body === undefined || typeof body === 'string' ? body : JSON.stringify(body);
  for (;;) {
    const response = await fetch(url(path, query), { method, headers, body: text, signal: AbortSignal.timeout(TIMEOUT_MS) })
      .catch(() => { throw new Error('the gateway does not answer'); });
    if (response.ok) return response;
    if (response.status !== 401 || path === 'api/login') {
      throw new Refusal(response.status, await response.json().catch(() => ({ error: response.statusText })));
    }
    await askForLogin((password) => request('POST', 'api/login', { body: { password } }));
  }
}

export const get = async (path, query) => (await request('GET', path, { query })).json();

// getPage is get for a list of which the gateway returns only a part.
export async function getPage(path, query) {
  const response = await request('GET', path, { query });
  return { items: await response.json(), total: Number(response.headers.get('X-Total-Count')) };
}
