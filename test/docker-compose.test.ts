import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';

interface Container {
  image: string;
  ports?: string[];
  restart?: string;
  healthcheck?: object;
  volumes?: string[];
}

const compose = parse(readFileSync(new URL('../docker-compose.yml', import.meta.url), 'utf8')) as {
  services: Record<string, Container>;
  volumes: object;
};
const containers = Object.values(compose.services);

test('only the server and its UI are published, and only on loopback', () => {
  expect(containers.flatMap(({ ports }) => ports ?? [])).toEqual([
    '127.0.0.1:7233:7233',
    '127.0.0.1:8233:8080',
  ]);
});

test('every image is pinned, and whatever stays up has a health check', () => {
  for (const { image, restart, healthcheck } of containers) {
    expect(image).toMatch(/:\d+(\.\d+)+$/);
    expect(Boolean(healthcheck), image).toBe(Boolean(restart));
  }
});

test('the database outlives its container', () => {
  const [volume] = compose.services['postgres']?.volumes?.[0]?.split(':') ?? [];
  expect(Object.keys(compose.volumes)).toContain(volume);
});
