// Frames to and from `toolcrib host`: the client side of src/frontend/host/protocol.h.
import type { Writable } from "node:stream";

export const Type = {
  request: 0,
  event: 1,
  call: 2,
  prompt: 3,
  result: 4,
  cancel: 5,
  promptResponse: 6,
  promptCancel: 7,
  callOutput: 8,
} as const;

export const Kind = { none: 0, text: 1, json: 2, error: 3 } as const;

export interface Frame {
  type: number;
  flags: number;
  id: number;
  head: string;
  body: string;
}

const HEADER_BYTES = 16;
const BATCH_BYTES = 128 * 1024;
const MAX_RETAINED_BYTES = 4 * 1024 * 1024;

// For text with such a character, computing the byte length takes as long as encoding it.
const NON_LATIN1 = /[\u0100-\uffff]/;

/** Returns a consumer of chunks, which takes time linear in the bytes read. */
export function createFrameReader(onFrame: (frame: Frame) => void): (chunk: Buffer) => void {
  let chunks: Buffer[] = [];
  let bufferedBytes = 0;
  let requiredBytes = HEADER_BYTES;
  return (chunk) => {
    chunks.push(chunk);
    bufferedBytes += chunk.length;
    if (bufferedBytes < requiredBytes) return;
    const data = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    let offset = 0;
    for (
      requiredBytes = HEADER_BYTES;
      data.length - offset >= HEADER_BYTES;
      requiredBytes = HEADER_BYTES
    ) {
      const bodyOffset = offset + HEADER_BYTES + data.readUInt32LE(offset);
      const end = bodyOffset + data.readUInt32LE(offset + 4);
      requiredBytes = end - offset;
      if (end > data.length) break;
      onFrame({
        id: data.readUInt32LE(offset + 8),
        type: data.readUInt8(offset + 12),
        flags: data.readUInt8(offset + 13),
        head: data.toString("utf8", offset + HEADER_BYTES, bodyOffset),
        body: data.toString("utf8", bodyOffset, end),
      });
      offset = end;
    }
    chunks = offset < data.length ? [data.subarray(offset)] : [];
    bufferedBytes = data.length - offset;
  };
}

/** Returns a send function. The short frames of one event loop iteration go out in one write. */
export function createFrameWriter(stream: Writable): (frame: Frame) => void {
  let batch = Buffer.allocUnsafe(BATCH_BYTES);
  let start = 0;
  let end = 0;

  function allocateBatch(minBytes: number): void {
    batch = Buffer.allocUnsafe(Math.max(BATCH_BYTES, minBytes));
    start = end = 0;
  }

  function flushBatch(): void {
    if (end > start) stream.write(batch.subarray(start, end));
    start = end;
    if (batch.length > MAX_RETAINED_BYTES) allocateBatch(0);
  }

  return ({ type, flags, id, head, body }) => {
    const isLong = body.length > BATCH_BYTES / 4 && !NON_LATIN1.test(body);
    const maxBytes = HEADER_BYTES + 3 * (head.length + (isLong ? 0 : body.length));
    // Reuse a drained buffer, because faulting in new pages costs more than the encoding.
    if (start === end && stream.writableLength === 0) start = end = 0;
    if (end + maxBytes > batch.length) {
      flushBatch();
      allocateBatch(maxBytes);
    }
    if (start === end) process.nextTick(flushBatch);

    const headLength = head === "" ? 0 : batch.write(head, end + HEADER_BYTES);
    const bodyOffset = end + HEADER_BYTES + headLength;
    const bodyLength = isLong ? Buffer.byteLength(body) : batch.write(body, bodyOffset);
    batch.writeUInt32LE(headLength, end);
    batch.writeUInt32LE(bodyLength, end + 4);
    batch.writeUInt32LE(id, end + 8);
    batch.writeUInt32LE(type | (flags << 8), end + 12);
    end = isLong ? bodyOffset : bodyOffset + bodyLength;
    if (!isLong) return;

    flushBatch(); // The host allocates while the body is encoded, which for ASCII is a copy.
    stream.write(body, bodyLength === body.length ? "latin1" : "utf8");
  };
}
