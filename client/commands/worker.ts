import { InputError } from '../../core/errors.ts';
import { configuredServer } from '../../host/server/address.ts';
import type { Invocation } from '../action.ts';
import serve from './serve.ts';

export default function worker(invocation: Invocation): Promise<number> {
  if (configuredServer()) return serve(invocation);
  throw new InputError({
    problem: 'A worker joins the server in TEMPORAL_ADDRESS, which is not set.',
    remedy: 'Set it, to 127.0.0.1:7233 behind an SSH tunnel, or use `calibrate serve` to run a server here.',
  });
}
