import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { files: ['static/**'], languageOptions: { globals: globals.browser } },
  { ignores: ['static/**'], languageOptions: { globals: globals.node } },
  // Browser tests hand functions to the page.
  { files: ['tests/browser/**', 'tests/bench/**'], languageOptions: { globals: globals.browser } },
];
