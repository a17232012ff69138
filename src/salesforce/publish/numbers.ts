/** Numbers as programs, people and spreadsheets write them. */
import { numberHolds } from '../../core/exact-json.js';
import { Unreadable } from './unreadable.js';

const notANumber = new Unreadable('is not a number. Write it as in 1234.5, without a unit or currency');
const tooPrecise = new Unreadable('has more digits than a number holds exactly', 'NUMBER_OUTSIDE_VALID_RANGE');
const longestText = 64;

const plain = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const commaEitherWay = /^[+-]?[1-9]\d{0,2},\d{3}$/;
const decimalComma = /^[+-]?\d*,\d+(e[+-]?\d+)?$/i;
/** Groups of three, or the Indian groups of two and a last of three, and then the other mark before any decimals. */
const grouped = /^([+-]?[1-9]\d{0,2}([,.'’\s])(?:(?:\d{3}\2)*|(?:\d{2}\2)+)\d{3})(?:(?!\2)[.,](\d+))?$/;

/** `scale` is how many decimals the field keeps. Salesforce rounds the others away, so they need not be exact. */
export function readNumber(value: unknown, scale = 0): number | Unreadable {
  if (typeof value === 'number') return Number.isFinite(value) ? value : notANumber;
  if (typeof value !== 'string' && typeof value !== 'bigint') return notANumber;
  const typed = String(value).trim();
  if (typed.length > longestText) return notANumber;
  const text = plain.test(typed) ? typed : withPlainSigns(typed);
  if (commaEitherWay.test(text)) {
    const readings = `${text.replace(',', '')} or ${text.replace(',', '.')}`;
    return new Unreadable(`is ambiguous. Write ${readings}`, 'AMBIGUOUS_VALUE');
  }
  const digits = withDecimalPoint(text);
  const number = Number(digits);
  if (!Number.isFinite(number)) return notANumber;
  const kept = digits!.replace(/(?<=\.)\d+$/, (decimals) => decimals.slice(0, scale));
  return kept.length < 16 || numberHolds(kept) ? number : tooPrecise;
}

/** Full-width characters become ASCII, and a negative in an accountant's form, (12) or 12-, gets its minus in front. */
function withPlainSigns(text: string): string {
  const ascii = text.replace(/[！-～]/g, (wide) => wide.normalize('NFKC')).replace('−', '-');
  return ascii.replace(/^\((.+)\)$|^(.+)-$/, '-$1$2');
}

function withDecimalPoint(text: string): string | undefined {
  if (plain.test(text)) return text;
  if (decimalComma.test(text)) return text.replace(',', '.');
  const [, whole, , decimals = ''] = grouped.exec(text) ?? [];
  return whole === undefined ? undefined : `${whole.replace(/[^\d+-]/g, '')}.${decimals}`;
}
