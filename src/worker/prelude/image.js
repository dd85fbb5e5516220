// `image` and `generatedImage`.
(native) => {
  "use strict";

  function getBase64(source) {
    if (source?.type === "image" && typeof source.data === "string") {
      return source.data.startsWith("data:") ? getBase64(source.data) : source.data;
    }
    const url = typeof source === "string" ? source : source?.image_url;
    const prefix = typeof url === "string" && /^data:[^,]*;base64,/i.exec(url);
    if (prefix) return url.slice(prefix[0].length);
    throw new TypeError(
      'image expects a "data:<type>;base64,..." URL, {image_url} with one, or {type: "image", data}. ' +
        "It cannot fetch a web address or read a file: do that with a tool.",
    );
  }

  // Returns false, and sends nothing, unless `base64` is an image of a supported format.
  function sendImage(base64) {
    const data = base64.replace(/\s+/g, "");
    return native.sendImage(data.padEnd(Math.ceil(data.length / 4) * 4, "="));
  }

  function image(source, detail = source?.detail) {
    if (!["auto", "low", "high", "original"].includes(`${detail ?? "auto"}`.toLowerCase())) {
      throw new TypeError("image detail must be one of: auto, low, high, original");
    }
    if (!sendImage(getBase64(source))) {
      throw new TypeError("image data must be a PNG, JPEG, GIF or WebP file in base64");
    }
  }

  function generatedImage(source) {
    const hint = source?.output_hint ?? "";
    if (typeof hint !== "string")
      throw new TypeError("generatedImage output_hint must be a string");
    image(source);
    if (hint !== "") native.sendOutput(hint);
  }

  return { image, generatedImage, sendImage };
};
