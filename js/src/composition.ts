/** White space, kana, zhuyin, Han characters and full-width letters, which no keyboard composes as a plain word. */
const CONVERTED = /[\s\u3000-\u312f\u3400-\u9fff\uff00-\uffef]/;
const HANGUL = /\p{sc=Hang}/u;

/** The `keyCode` of a key that an input method has taken. */
const TAKEN = 229;

/**
 * Whether an `input` event leaves a reading in the box, which an input method has yet to turn into the text that is
 * meant. Korean is composed as it is meant, and so is every word on Android, whose keys have no `code`. From keys that
 * have one, Latin letters are composed only as pinyin, romaji or the like.
 */
export function isReading({ isComposing, data, target }: InputEvent, lastCode: string | undefined): boolean {
  const text = data ?? (target as HTMLInputElement).value;
  return isComposing && (lastCode ? !HANGUL.test(text) : CONVERTED.test(text));
}

/** Not the Enter that commits a composition, which Safari sends after `compositionend`. */
export const isSubmit = ({ key, keyCode, isComposing }: KeyboardEvent): boolean =>
  key === "Enter" && !isComposing && keyCode !== TAKEN;
