import * as z from 'zod';

type Schema = z.core.$ZodType;

/** Letter case, outer spaces and the choice of word separator carry no meaning in keys and keywords. */
export function fold(word: string): string {
  return word
    .trim()
    .toLowerCase()
    .replace(/[\s_-]+/g, '_');
}

/** Respells keys, keywords, numbers and booleans the way that `schema` wants them. Free text is left alone. */
export function tidy(value: unknown, wanted: Schema): unknown {
  const schema = unwrap(wanted, value);
  if (schema instanceof z.ZodArray) {
    const items: unknown[] = Array.isArray(value) ? value : [value];
    return value === null || value === undefined ? value : items.map((item) => tidy(item, schema.element));
  }
  if (schema instanceof z.ZodObject && isMapping(value)) return tidyMapping(value, schema);
  if (typeof value !== 'string') return value;
  if (schema instanceof z.ZodEnum)
    return schema.options.find((o) => fold(String(o)) === fold(value)) ?? value;
  if (schema instanceof z.ZodBoolean) return BOOLEANS.get(fold(value)) ?? value;
  const wantsNumber = schema instanceof z.ZodNumber || schema instanceof z.ZodLiteral;
  return wantsNumber && /^\s*-?\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value;
}

/** The keys that `schema` knows at `path` within `value`. */
export function knownKeys(wanted: Schema, value: unknown, path: PropertyKey[]): string[] {
  const schema = unwrap(wanted, value);
  const [step, ...rest] = path;
  if (step === undefined) return schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
  const inner: Schema | undefined =
    schema instanceof z.ZodArray
      ? schema.element
      : schema instanceof z.ZodObject
        ? schema.shape[String(step)]
        : undefined;
  return inner ? knownKeys(inner, Reflect.get(Object(value), step), rest) : [];
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

const BOOLEANS = new Map([
  ['true', true],
  ['yes', true],
  ['false', false],
  ['no', false],
]);

function tidyMapping(mapping: Record<string, unknown>, { shape }: z.ZodObject): Record<string, unknown> {
  const spellings = new Map(Object.keys(shape).map((key) => [fold(key), key]));
  const tidied = new Map<string, unknown>();
  for (const [written, value] of Object.entries(mapping)) {
    const key = spellings.get(fold(written));
    // A second spelling of one key stays as written, and so is reported rather than silently winning.
    if (key === undefined || tidied.has(key))
      tidied.set(tidied.has(written) ? `${written} (repeated)` : written, value);
    else if (value !== null || z.safeParse(shape[key], null).success)
      tidied.set(key, tidy(value, shape[key]));
  }
  return Object.fromEntries(tidied);
}

function unwrap(schema: Schema, value: unknown): Schema {
  if (schema instanceof z.ZodPipe) return unwrap(schema.in, value);
  if (schema instanceof z.ZodUnion) {
    const fitting = schema.options
      .map((o) => unwrap(o, value))
      .find((o) => kindOfSchema(o) === kindOfValue(value));
    return fitting ?? schema;
  }
  const { def } = schema._zod;
  return 'innerType' in def ? unwrap(def.innerType as Schema, value) : schema;
}

function kindOfSchema(schema: Schema): string {
  return schema instanceof z.ZodArray ? 'list' : schema instanceof z.ZodObject ? 'mapping' : 'scalar';
}

function kindOfValue(value: unknown): string {
  return Array.isArray(value) ? 'list' : isMapping(value) ? 'mapping' : 'scalar';
}
