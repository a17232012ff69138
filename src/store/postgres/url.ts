/** An event-store's URL, and the TLS that it asks for. */
import { SettingError } from '../../core/faults.js';
import { unquoted } from '../../core/pasted.js';

/** Providers show the URL within a psql command, as a line of an env file, or for JDBC. */
const lead = /^(psql\s+|(export\s+)?\w+=|jdbc:)/i;

export function parseUrl(pasted: string): URL {
  const bare = unquoted(unquoted(pasted).replace(lead, ''));
  const url = URL.parse(bare.replace(/%(?![\da-f]{2})/gi, '%25'));
  // An unescaped "/", "?" or "#" in a password would turn part of it into the host, which messages show.
  if (!url || !/^postgres(ql)?:$/.test(url.protocol) || (url.pathname + url.search + url.hash).includes('@')) {
    throw new SettingError(
      "The event-store's URL must look like postgres://user:password@host:5432/database. " +
        'Within its parts, write / ? # @ as %2F %3F %23 %40.',
    );
  }
  return url;
}

/** The modes of psql, as `pg` takes them with `uselibpqcompat`. `require` checks no certificate unless it has a CA. */
type Mode = 'disable' | 'prefer' | 'require' | 'verify-ca' | 'verify-full';

/** What to connect with, and what to use instead if the server refuses TLS. */
export function connectionStrings(url: URL): { first: string; withoutTls?: string } {
  const mode = modeOf(url.searchParams);
  if (mode !== 'prefer') return { first: withMode(url, mode) };
  return { first: withMode(url, 'require'), withoutTls: withMode(url, 'disable') };
}

/** Unlike psql, and like `pg`, a URL that asks for TLS at all has the server verified, unless it says otherwise. */
function modeOf(parameters: URLSearchParams): Mode {
  const given = parameters.get('sslmode') || parameters.get('ssl');
  const impliesTls = ['sslrootcert', 'sslcert', 'sslkey'].some((name) => parameters.get(name));
  const asked = given || (impliesTls || parameters.get('sslnegotiation') === 'direct' ? 'true' : process.env.PGSSLMODE);
  const mode = asked?.trim().toLowerCase();
  if (!mode) return 'prefer';
  if (['disable', 'false', '0'].includes(mode)) return 'disable';
  // Anybody can get a certificate from a public CA, so with those only the name proves anything.
  if (trustsPublicAuthorities(parameters)) return 'verify-full';
  if (mode === 'no-verify') return 'require';
  if (mode === 'verify-ca' && parameters.get('sslrootcert')) return mode;
  if (parameters.get('uselibpqcompat') === 'true' && (mode === 'prefer' || mode === 'require')) return mode;
  return 'verify-full';
}

function trustsPublicAuthorities(parameters: URLSearchParams): boolean {
  return parameters.get('sslrootcert') === 'system';
}

function withMode(url: URL, mode: Mode): string {
  const copy = new URL(url);
  const parameters = copy.searchParams;
  if (trustsPublicAuthorities(parameters) || parameters.get('sslmode') === 'no-verify') {
    parameters.delete('sslrootcert');
  }
  parameters.set('sslmode', mode);
  parameters.set('uselibpqcompat', 'true');
  return copy.href;
}
