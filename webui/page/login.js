// The login box, which covers the page until the gateway accepts a password.
import { sentence } from './format.js';

const dialog = document.getElementById('login');
const form = dialog.querySelector('form');
const error = dialog.querySelector('.error');
let pending = null;

// Escape must not uncover a page that has stopped updating.
dialog.addEventListener('close', () => pending && dialog.showModal());

// askForLogin resolves once tryPassword has accepted one. Callers share a single box.
export function askForLogin(tryPassword) {
  pending ??= new Promise((resolve) => {
    // Left to give the focus back itself, Chromium scrolls to that field at the next click, which then misses.
    const focused = document.activeElement;
    focused.blur();
    form.onsubmit = async (event) => {
      event.preventDefault();
      try {
        await tryPassword(form.password.value);
      } catch (refusal) {
        error.textContent = sentence(refusal.message);
        form.password.select();
        return;
      }
      pending = null;
      error.textContent = '';
      form.reset();
      dialog.close();
      focused.focus({ preventScroll: true });
      resolve();
    };
    dialog.showModal();
  });
  return pending;
}
