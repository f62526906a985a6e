import { distinctCauses, ExplainedError, type Cause } from '../../core/errors.ts';

/** Checks by name, each with its faults. A fault stops no other check, so that all are named at once. */
export class Checks {
  readonly byName = new Map<string, Cause[]>();

  /** Gives what `work` gives, or records the fault that it throws. */
  async run<Value>(name: string, work: () => Value | Promise<Value>): Promise<Value | undefined> {
    const faults = this.byName.get(name) ?? [];
    this.byName.set(name, faults);
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof ExplainedError)) throw error;
      faults.push(...error.causes);
      return undefined;
    }
  }

  /** For a check that returns its faults. */
  async list(name: string, find: () => Cause[] | Promise<Cause[]>): Promise<void> {
    const causes = await this.run(name, find);
    this.byName.get(name)?.push(...(causes ?? []));
  }

  causes(): Cause[] {
    return distinctCauses([...this.byName.values()].flat());
  }
}
