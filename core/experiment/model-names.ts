/** The API may answer with a dated name, and a context size in brackets is no other model. */
export function sameModel(a: string, b: string): boolean {
  const base = (model: string) => model.replace(/\[.*\]$/, '').replace(/-\d{8}$/, '');
  return base(a) === base(b);
}

/** Whether a name as a user writes it may stand for this model. An alias that names no family may stand for any. */
export function mayMean(written: string, model: string): boolean {
  if (!/^[a-z]+(\[.*\])?$/.test(written)) return sameModel(written, model);
  return model.includes(/^(fable|opus|sonnet|haiku)\b/.exec(written)?.[1] ?? '');
}
