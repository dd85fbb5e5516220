// MCP's CallToolResult, recognized by its shape so that one from load() or recall() counts too.
(_native, requireModule) => {
  "use strict";

  const { isArray } = Array;
  const { keys, values } = Object;
  const RESULT_KEYS = ["content", "structuredContent", "isError", "resultType", "details", "_meta"];
  const BLOCK_TYPES = ["text", "image", "audio", "resource", "resource_link"];

  // A shorter string in structuredContent is printed even if the text has it too.
  const MIN_REPEAT_LENGTH = 80;

  const isObject = (value) => typeof value === "object" && value !== null;

  const isToolResult = (value) =>
    isArray(value?.content) &&
    (value.content.length > 0 || value.structuredContent !== undefined) &&
    value.content.every((block) => BLOCK_TYPES.includes(block?.type)) &&
    keys(value).every((key) => RESULT_KEYS.includes(key));

  // Whether `object[key]` is the Base64 of an image, audio or a resource.
  const isBase64Member = (object, key) =>
    typeof object[key] === "string" &&
    (key === "blob"
      ? typeof object.uri === "string"
      : key === "data" &&
        typeof object.mimeType === "string" &&
        (object.type === "image" || object.type === "audio"));

  function listTexts({ content }) {
    const texts = content.map((block) =>
      block?.type === "resource" ? block.resource?.text : block?.text,
    );
    return texts.filter((text) => typeof text === "string");
  }

  function getText(result) {
    const texts = listTexts(result);
    return texts.length > 0 ? texts.join("\n") : (JSON.stringify(result.structuredContent) ?? "");
  }

  function isDeepEqual(a, b) {
    if (!isObject(a) || !isObject(b)) return a === b;
    const names = keys(a);
    return names.length === keys(b).length && names.every((name) => isDeepEqual(a[name], b[name]));
  }

  function parseIfJson(text) {
    try {
      return requireModule("json").parse(text);
    } catch {
      return text;
    }
  }

  // Servers repeat `content` as structuredContent, often inside an object with one member.
  function repeatsContent(result) {
    const { content, structuredContent } = result;
    const members = isObject(structuredContent) ? values(structuredContent) : [];
    const texts = listTexts(result);
    const parsed = texts.map(parseIfJson);
    const forms = [content, texts.join("\n"), texts, parsed, ...parsed];
    return forms.some(
      (form) =>
        (content.length > 0 && isDeepEqual(form, structuredContent)) ||
        (content.length > 0 && members.length === 1 && isDeepEqual(form, members[0])),
    );
  }

  function omitRepeatedText(data, texts) {
    if (!isObject(data) || isArray(data)) return data;
    const isRepeated = (value) => value?.length >= MIN_REPEAT_LENGTH && texts.includes(value);
    return Object.fromEntries(
      Object.entries(data).map(([key, value]) => [
        key,
        isRepeated(value) ? "[the text above]" : value,
      ]),
    );
  }

  function formatBlock(block, format) {
    if (block.type === "text" && typeof block.text === "string") return block.text;
    const { text, ...resource } = block.resource ?? {};
    return typeof text === "string" ? `${format(resource)}\n${text}` : format(block);
  }

  // `format` converts any other value to text.
  function formatToolResult(result, format) {
    const { content, structuredContent, details } = result;
    const lines = content.map((block) => formatBlock(block, format));
    if (structuredContent !== undefined && !repeatsContent(result))
      lines.push(format(omitRepeatedText(structuredContent, listTexts(result))));
    if (details !== undefined) lines.push(format({ details }));
    return (result.isError ? "isError: " : "") + lines.join("\n");
  }

  return { formatToolResult, getText, isBase64Member, isToolResult };
};
