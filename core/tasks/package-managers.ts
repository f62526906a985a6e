export const LOCK_FILES = {
  pnpm: ['pnpm-lock.yaml'],
  yarn: ['yarn.lock'],
  bun: ['bun.lock', 'bun.lockb'],
  npm: ['package-lock.json', 'package.json'],
  uv: ['uv.lock'],
  poetry: ['poetry.lock'],
  pipenv: ['Pipfile.lock'],
  pdm: ['pdm.lock'],
};
export type PackageManager = keyof typeof LOCK_FILES;

/** The first of these whose lock file the project has. */
export function managerOf<Name extends PackageManager>(
  names: readonly Name[],
  has: (file: string) => boolean,
): Name | undefined {
  return names.find((name) => LOCK_FILES[name].some(has));
}

export const NODE_MANAGERS = ['pnpm', 'yarn', 'bun', 'npm'] as const satisfies PackageManager[];
export const PYTHON_MANAGERS = ['uv', 'poetry', 'pipenv', 'pdm'] as const satisfies PackageManager[];
