/** Reads a downloaded file. The editor uses it too, to check a whole file before any of it is played. */
import { SettingError } from '../faults.js';

/** Gives the lines that are not empty, each with its message. Throws a SettingError that names the first bad line. */
export function readLines(text: string): { line: string; message: Record<string, unknown> }[] {
  return text.split(/\r\n?|\n/).flatMap((given, index) => {
    const line = given.trim();
    if (line === '') return [];
    let message: unknown;
    try {
      message = JSON.parse(line);
    } catch {
      throw new SettingError(`Line ${index + 1} is not JSON. The file must have one whole message on each line.`);
    }
    if (typeof message === 'object' && message !== null && 'payload' in message) return { line, message };
    throw new SettingError(`Line ${index + 1} is not a message: it has no payload.`);
  });
}
