// Go's linker leaves every run of zeros out of a module's data, and so writes some 40,000 segments. Their headers
// compress far worse than the zeros would.

const HEADER_BYTES = 8;
const DATA_SECTION = 11;
const I32_CONST = 0x41;
const END = 0x0b;

/** LEB128 in its five-byte form, which is valid as signed or unsigned for any value below 2^31. */
const encode = (value) => [0, 7, 14, 21, 28].map((shift) => ((value >>> shift) & 0x7f) | (shift < 28 ? 0x80 : 0));

class Reader {
  at = 0;

  constructor(bytes) {
    this.bytes = bytes;
  }

  number() {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.bytes[this.at++];
      value += (byte & 0x7f) * 2 ** shift;
      if (!(byte & 0x80)) return value;
    }
  }

  take(length) {
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  expect(...wanted) {
    if (this.take(wanted.length).some((byte, i) => byte !== wanted[i])) {
      throw new Error("the module has a kind of data segment that Go's linker is not known to write");
    }
  }
}

function joined(section) {
  const reader = new Reader(section);
  const segments = Array.from({ length: reader.number() }, () => {
    reader.expect(0, I32_CONST);
    const address = reader.number();
    reader.expect(END);
    return { address, bytes: reader.take(reader.number()) };
  });
  const from = segments.reduce((least, { address }) => Math.min(least, address), Infinity);
  const to = segments.reduce((most, { address, bytes }) => Math.max(most, address + bytes.length), 0);
  const image = Buffer.alloc(to - from);
  for (const { address, bytes } of segments) image.set(bytes, address - from);
  return Buffer.concat([Buffer.from([1, 0, I32_CONST, ...encode(from), END, ...encode(image.length)]), image]);
}

/** Returns the module with one data segment, which fills memory as all of its segments did. */
export function joinSegments(module) {
  const reader = new Reader(module);
  const parts = [reader.take(HEADER_BYTES)];
  while (reader.at < module.length) {
    const [id] = reader.take(1);
    const section = reader.take(reader.number());
    const body = id === DATA_SECTION ? joined(section) : section;
    parts.push(Buffer.from([id, ...encode(body.length)]), body);
  }
  return Buffer.concat(parts);
}
