import { ConnectionFault, messageOf } from '../core/faults.js';
import { isLoopback } from './loopback.js';
import type { Proxy } from './proxy.js';

const untrusted = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)|CERT_UNTRUSTED|CERT_SIGNATURE_FAILURE|INVALID_CA/;

/** Says why no reply came from `host`, and what to check. */
export function transportFault(error: unknown, host: string, proxy: Proxy | undefined): ConnectionFault {
  const { code, message } = rootCause(error);
  const firstHop = proxy ? `the proxy ${proxy.url.host}` : host;
  const outage = (text: string, ourCode: string): ConnectionFault =>
    new ConnectionFault(text, { code: ourCode, pace: 'soon' });
  const setting = (text: string, ourCode: string): ConnectionFault =>
    new ConnectionFault(text, { code: ourCode, pace: 'slow' });

  const proxyStatus = /^Proxy response \((\d+)\)/.exec(message)?.[1];
  if (proxyStatus === '407') {
    return setting(`The proxy ${proxy?.url.host} wants a valid user name and password (HTTP 407).`, 'PROXY_REFUSED');
  }
  if (proxyStatus !== undefined) {
    const text = `The proxy ${proxy?.url.host} refused to connect to ${host} (HTTP ${proxyStatus}).`;
    return proxyStatus.startsWith('5')
      ? outage(text, 'PROXY_REFUSED')
      : setting(`${text} Have that host and port allowed.`, 'PROXY_REFUSED');
  }
  if (untrusted.test(code)) {
    return setting(
      `The certificate of ${host} is not trusted (${code}). Select a TLS config node that holds your CA certificate.`,
      'TLS_FAILED',
    );
  }
  if (code === 'ERR_SSL_WRONG_VERSION_NUMBER') {
    return setting(
      `TLS with ${host} failed: that port does not use TLS. Check the address and its port.`,
      'TLS_FAILED',
    );
  }
  if (/CERT|^ERR_(SSL|TLS|OSSL)|^EPROTO$/.test(code)) {
    return setting(`TLS with ${host} failed (${code}). Check the address and the TLS config node.`, 'TLS_FAILED');
  }
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') {
    return outage(`DNS has no address for ${firstHop} (${code}). Check its spelling and the network.`, 'DNS_FAILED');
  }
  if (/^(ECONNREFUSED|EHOSTUNREACH|ENETUNREACH|UND_ERR_CONNECT_TIMEOUT)$/.test(code)) {
    const reason = code.startsWith('UND') ? 'timed out' : code;
    const isIdlePort = code === 'ECONNREFUSED' && !proxy && isLoopback(host.replace(/:\d+$/, ''));
    const advice = isIdlePort
      ? 'Nothing on this machine listens there. For the simulator, deploy an event simulator node with this port.'
      : 'Check the address, firewall and proxy.';
    return outage(`Cannot connect to ${firstHop} (${reason}). ${advice}`, 'UNREACHABLE');
  }
  if (message.includes('does not match the HTTP/1.1 protocol')) {
    return outage(
      `The server at ${firstHop} does not answer in HTTP. Check the address and its port.`,
      'CONNECTION_BROKE',
    );
  }
  return outage(`The connection to ${host} broke: ${message || code}.`, 'CONNECTION_BROKE');
}

function rootCause(error: unknown): { code: string; message: string } {
  if (error instanceof Error && error.cause instanceof Error) return rootCause(error.cause);
  return { code: String((error as NodeJS.ErrnoException | undefined)?.code ?? ''), message: messageOf(error) };
}
