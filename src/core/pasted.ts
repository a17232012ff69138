/** Values as people paste them. The editor uses this file too, so it imports nothing from Node.js. */
import { SettingError } from './faults.js';

/** Without invisible marks, or the spaces and quotes around it. Docker's env files keep quotes as part of a value. */
export function unquoted(pasted: string): string {
  const visible = pasted.replace(/[\u200b\ufeff]/g, '').trim();
  return visible.replace(/^["'“‘<]|["'”’>]$/g, '').trim();
}

/** The error does not quote `value`, which may be a secret. */
export function refusePlaceholder(value: string, label: string): void {
  if (!/\$[{(]|\{\{/.test(value)) return;
  throw new SettingError(
    `${label} holds a placeholder that was not filled in. Write \${NAME} as the whole value, and set that variable.`,
  );
}
