import { XMLParser } from 'fast-xml-parser';
import { expect, test } from 'vitest';
import { renderPlist, renderUnit, type Service } from '../../../features/service/definition.ts';
import { localNetworkAdvice, tunnelArguments } from '../../../host/machine/tunnel.ts';

const service: Service = {
  name: 'worker',
  command: ['/bin/sh', '-c', 'exec "$@"', '/Users/zoë/R&D <new>/100% a\\b'],
  logPath: '/logs/50% full.log',
  workingDir: '/Users/zoë/R&D',
};

test('an XML parser reads the command back from the plist', () => {
  const { plist } = new XMLParser({ htmlEntities: true }).parse(renderPlist(service));
  expect(plist.dict.array.string).toEqual(service.command);
});

test("the unit hides quotes, backslashes, $ and % from systemd's expansion", () => {
  const lines = renderUnit(service).split('\n');
  expect(lines).toContain(
    String.raw`ExecStart="/bin/sh" "-c" "exec \"$$@\"" "/Users/zoë/R&D <new>/100%% a\\b"`,
  );
  expect(lines).toContain('StandardOutput=append:/logs/50%% full.log');
});

test.each(['me@imac.local', 'imac', 'first.last@192.0.2.7'])('%s is a destination', (destination) => {
  const args = tunnelArguments(destination, 7300);
  expect(args.at(-1)).toBe(destination);
  expect(args).toContain('127.0.0.1:17233:127.0.0.1:7300');
});

test.each(['', '-v', 'me@', 'me@imac -p 22'])('%j is not', (destination) => {
  expect(() => tunnelArguments(destination, 7233)).toThrow('USER@HOST');
});

test('the plist names a working directory, and keeps the job alive at full speed', () => {
  const plist = renderPlist(service);
  expect(plist).toContain('<key>WorkingDirectory</key><string>/Users/zoë/R&#38;D</string>');
  expect(plist).toContain('<key>KeepAlive</key><true/>');
  expect(plist).toContain('<key>ProcessType</key><string>Interactive</string>');
});

test('a Mac that cannot reach another machine is told of the tunnel and the setting', () => {
  expect(localNetworkAdvice('imac.local:7243', 'darwin')).toMatch(/--via.*Local Network/);
  expect(localNetworkAdvice('127.0.0.1:17233', 'darwin')).toBe('');
  expect(localNetworkAdvice('imac.local:7243', 'linux')).toBe('');
});
