import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { maskKeys } from '../../../host/system/keys.ts';
import { GITHUB_TOKEN } from '../../support/own-setup.ts';

const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const pem = (options: object) =>
  String(privateKey.export({ type: 'pkcs8', format: 'pem', ...options })).trim();
const SECRET = 'kq3Zr8Vn2Lx7Tb5Wc9Yd4Hf6Jm1Gp0Sa8Ue3Ro7N';

test.each([
  ['a private key', pem({})],
  ['an encrypted one', pem({ cipher: 'aes-256-cbc', passphrase: 'x' })],
  ['one with headers', pem({ type: 'sec1', cipher: 'aes-256-cbc', passphrase: 'x' })],
  ['one inside JSON', JSON.stringify(pem({})).slice(1, -1)],
  ['one with CRLF', pem({}).replaceAll('\n', '\r\n')],
  ['a token', GITHUB_TOKEN],
  ['a login token', `sk-ant-oat01-${SECRET}`],
  ['a key whose rule gives a short range', `aws_secret_access_key = ${SECRET}`],
  ['a password in an address', `postgres://deploy:${SECRET}@db.shop.internal/shop`],
])('%s is taken out, whatever another text says to the scanner', async (_kind, key) => {
  const value = { before: '// secretlint-disable', texts: [`One\nUse ${key}\nTwo`, 'Plain'], count: 1 };
  expect(await maskKeys(value)).toEqual({
    ...value,
    texts: ['One\nUse (a key is left out here)\nTwo', 'Plain'],
  });
});

test('talk of keys, and the password of a local database, stay', async () => {
  const texts = [
    'Search for -----BEGIN RSA PRIVATE KEY----- and ghp_ in each diff.',
    `Tests use postgres://shop:${SECRET}@localhost:5432/shop`,
    'export TOKEN=$GITHUB_TOKEN',
  ];
  expect(await maskKeys(texts)).toEqual(texts);
});
