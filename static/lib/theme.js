// Light or dark: as the system has it, until the user chooses.
const STORAGE_KEY = 'tilewright.theme';
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

function apply() {
  document.documentElement.dataset.theme =
    localStorage.getItem(STORAGE_KEY) ?? (systemIsDark.matches ? 'dark' : 'light');
  dispatchEvent(new Event('themechange'));
}

export function followTheme() {
  systemIsDark.addEventListener('change', apply);
  apply();
}

export function toggleTheme() {
  localStorage.setItem(STORAGE_KEY, document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark');
  apply();
}

/** A colour of the style sheet, for drawing on a canvas. @param {string} name */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
