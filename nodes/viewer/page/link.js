// The connection to the run. packets.py describes a frame's bytes.

const LONGEST_RETRY_MS = 5000;

export class Link {
  #socket;
  #ended = false;
  #retryMs = 250;
  #inOrder = Promise.resolve();

  /** `hear` is given each piece of news: the server's JSON, `{frame}` or `{lost}`. */
  constructor(hear) {
    this.hear = hear;
    this.#connect();
  }

  send(type, fields) {
    if (this.#socket.readyState === WebSocket.OPEN) {
      this.#socket.send(JSON.stringify({ type, ...fields }));
    }
  }

  #connect() {
    const socket = (this.#socket = new WebSocket(new URL("frames", location).href.replace("http", "ws")));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => (this.#retryMs = 250);
    socket.onmessage = ({ data }) => {
      if (typeof data !== "string") return this.#tell(async () => ({ frame: await unpack(data) }));
      const news = JSON.parse(data);
      if (news.ended) {
        this.#ended = true;
        socket.close();
      }
      this.#tell(() => news);
    };
    socket.onclose = () => {
      if (this.#ended) return;
      this.#tell(() => ({ lost: true }));
      this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS);
      setTimeout(() => this.#connect(), this.#retryMs);
    };
  }

  #tell(read) {
    this.#inOrder = this.#inOrder.then(read).then(this.hear).catch(reportError);
  }
}

async function unpack(packet) {
  const jpegAt = 4 + new DataView(packet).getUint32(0, true);
  const frame = JSON.parse(new TextDecoder().decode(packet.slice(4, jpegAt)));
  const mapsAt = jpegAt + frame.jpeg;
  const inflated = new Response(packet.slice(mapsAt)).body.pipeThrough(new DecompressionStream("deflate"));
  const [image, maps] = await Promise.all([
    createImageBitmap(new Blob([packet.slice(jpegAt, mapsAt)])),
    new Response(inflated).arrayBuffer(),
  ]);
  let offset = 0;
  for (const layer of Object.values(frame.views).filter(Boolean)) {
    for (const [name, [rows, columns]] of Object.entries(layer.maps)) {
      Object.assign(layer, { rows, columns, [name]: new Uint8Array(maps, offset, rows * columns) });
      offset += rows * columns;
    }
  }
  return { ...frame, image };
}
