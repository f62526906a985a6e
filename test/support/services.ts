import { fileURLToPath } from 'node:url';
import { shellQuote } from '../../core/text.ts';

const script = fileURLToPath(new URL('service-manager.js', import.meta.url));
const standIn = `#!/bin/sh\nexec ${shellQuote(process.execPath)} ${shellQuote(script)} "$@"\n`;

/** Files for a folder on PATH, so that no test reaches the real service manager. */
export const SERVICE_MANAGERS = { systemctl: standIn, launchctl: standIn };
