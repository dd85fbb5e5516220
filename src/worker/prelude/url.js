// URL, by the WHATWG URL Standard.
//
// A parsed URL is {scheme, username, password, host, port, path, query, fragment}, each part
// already encoded. `path` is an array of segments, or a string if it is opaque, as in mailto:.
// `host`, `query` and `fragment` are undefined where the URL has none.
(_native, requireModule) => {
  "use strict";

  const { URLSearchParams, urlBinding, createPercentEncoder, toUsvString } =
    requireModule("url-params");
  const { parseHost } = requireModule("url-host");

  // The special schemes, with their default ports.
  const DEFAULT_PORTS = {
    __proto__: null,
    ftp: "21",
    file: "",
    http: "80",
    https: "443",
    ws: "80",
    wss: "443",
  };

  const encodeOpaque = createPercentEncoder("");
  const encodeFragment = createPercentEncoder(' "<>`');
  const encodePlainQuery = createPercentEncoder(' "#<>');
  const encodeSpecialQuery = createPercentEncoder(" \"#<>'");
  const encodeSegment = createPercentEncoder(' "#<>?^`{}');
  const encodeUserinfo = createPercentEncoder(' "#<>?`{}/:;=@[\\\\\\]^|');

  const isSpecial = (url) => url.scheme in DEFAULT_PORTS;
  const isOpaque = (url) => typeof url.path === "string";
  const isDriveLetter = (url, segment) => url.scheme === "file" && /^[a-z][:|]$/i.test(segment);
  const canHavePort = (url) => Boolean(url.host) && url.scheme !== "file";
  const encodeQuery = (url, text) => (isSpecial(url) ? encodeSpecialQuery : encodePlainQuery)(text);
  const normalizeSlashes = (url, text) => (isSpecial(url) ? text.replaceAll("\\", "/") : text);
  const removeTabsAndNewlines = (value) => toUsvString(value).replace(/[\t\n\r]/g, "");

  // Returns the text before `index` and the text after it, or only `text` if `index` is -1.
  const splitAtIndex = (text, index) =>
    index < 0 ? [text] : [text.slice(0, index), text.slice(index + 1)];
  const splitAtFirst = (text, delimiter) => splitAtIndex(text, text.indexOf(delimiter));
  const splitHostAndPort = (text) =>
    splitAtIndex(text, text.indexOf(":", text[0] === "[" ? text.indexOf("]") : 0));

  function trimControlsAndSpaces(text) {
    let [start, end] = [0, text.length];
    while (start < end && text[start] <= " ") start++;
    while (start < end && text[end - 1] <= " ") end--;
    return text.slice(start, end);
  }

  function shortenPath(url) {
    if (url.path.length !== 1 || !isDriveLetter(url, url.path[0])) url.path.pop();
  }

  function extendPath(url, text) {
    const segments = text.split("/");
    segments.forEach((segment, i) => {
      const dots = segment.length <= 6 ? segment.replace(/%2e/gi, ".") : "";
      if (dots === "..") shortenPath(url);
      if (dots === "." || dots === "..") {
        if (i === segments.length - 1) url.path.push("");
      } else if (url.path.length === 0 && isDriveLetter(url, segment)) {
        url.path.push(`${segment[0]}:`);
      } else {
        url.path.push(encodeSegment(segment));
      }
    });
  }

  // setHost(), setPort() and setAuthority() return whether the text is valid. The first two leave
  // `url` unchanged if it is not.
  function setHost(url, text) {
    const isFile = url.scheme === "file";
    const host = isFile && text === "" ? "" : parseHost(text, isSpecial(url));
    if (host === undefined) return false;
    url.host = isFile && host === "localhost" ? "" : host;
    return true;
  }

  function setPort(url, digits) {
    if (!/^\d*$/.test(digits) || Number(digits) > 65535) return false;
    const port = digits && String(Number(digits));
    url.port = port === DEFAULT_PORTS[url.scheme] ? "" : port;
    return true;
  }

  function setAuthority(url, text) {
    if (url.scheme === "file") return setHost(url, text);
    const atSignIndex = text.lastIndexOf("@");
    const [username, password = ""] = splitAtFirst(text.slice(0, Math.max(atSignIndex, 0)), ":");
    const [host, port = ""] = splitHostAndPort(text.slice(atSignIndex + 1));
    url.username = encodeUserinfo(username);
    url.password = encodeUserinfo(password);
    return (host !== "" || text === "") && setHost(url, host) && setPort(url, port);
  }

  // `text` starts with the authority.
  function parseAbsolute(url, text) {
    const [authority, path] = splitAtFirst(text, "/");
    if (isDriveLetter(url, authority)) return parseAbsolute(url, `/${text}`);
    if (path !== undefined || isSpecial(url)) extendPath(url, path ?? "");
    return setAuthority(url, authority);
  }

  function parseRelative(url, text, base) {
    const { username, password, host, port } = base;
    const isRooted = text.startsWith("/");
    const path = isRooted ? text.slice(1) : text;
    Object.assign(url, { username, password, host, port });
    if (text === "") {
      url.path = base.path;
      url.query ??= base.query;
      return;
    }
    if (!isDriveLetter(url, splitAtFirst(path, "/")[0])) {
      url.path = base.path.slice(0, isRooted ? 1 : undefined);
      shortenPath(url);
    }
    extendPath(url, path);
  }

  // Fills in the authority and path from the text between scheme and query.
  function parseAuthorityAndPath(url, text, base) {
    const isNetwork = isSpecial(url) && url.scheme !== "file";
    if (isNetwork && (base === undefined || text.startsWith("//"))) {
      return parseAbsolute(url, text.replace(/^\/+/, ""));
    }
    if (text.startsWith("//")) return parseAbsolute(url, text.slice(2));
    if (base !== undefined) parseRelative(url, text, base);
    else if (url.scheme === "file") return parseAbsolute(url, text.replace(/^\/?/, "/"));
    else if (text.startsWith("/")) extendPath(url, text.slice(1));
    // The query or fragment that follows a trailing space may be removed, and parsing trims spaces.
    else url.path = encodeOpaque(text).replace(/ $/, "%20");
    return true;
  }

  // Returns undefined if `input` is invalid.
  function parseUrl(input, base) {
    const [beforeFragment, fragment] = splitAtFirst(
      trimControlsAndSpaces(removeTabsAndNewlines(input)),
      "#",
    );
    const [beforeQuery, query] = splitAtFirst(beforeFragment, "?");
    const [scheme, rest] = /^[a-z][a-z0-9+.-]*:/i.test(beforeQuery)
      ? splitAtFirst(beforeQuery, ":")
      : ["", beforeQuery];
    const isOnlyFragment = beforeFragment === "" && fragment !== undefined;
    if (scheme === "" && (base === undefined || (isOpaque(base) && !isOnlyFragment)))
      return undefined;

    const url = {
      scheme: scheme.toLowerCase() || base.scheme,
      username: "",
      password: "",
      port: "",
      path: [],
    };
    const isRelative = scheme === "" || (isSpecial(url) && url.scheme === base?.scheme);
    url.query = query && encodeQuery(url, query);
    url.fragment = fragment && encodeFragment(fragment);
    return parseAuthorityAndPath(url, normalizeSlashes(url, rest), isRelative ? base : undefined)
      ? url
      : undefined;
  }

  function resolveUrl(input, base) {
    if (base === undefined) return parseUrl(input);
    const parsedBase = parseUrl(base);
    return parsedBase && parseUrl(input, parsedBase);
  }

  function resolveUrlOrThrow(input, base) {
    const url = resolveUrl(input, base);
    if (url !== undefined) return url;
    const quoteExcerpt = (text) => JSON.stringify(`${text}`.slice(0, 200));
    const message = `Invalid URL: ${quoteExcerpt(input)}${base === undefined ? "" : ` with base ${quoteExcerpt(base)}`}`;
    const error = requireModule("format-error").setErrorCode(new TypeError(message), "INVALID_URL");
    throw Object.assign(error, { code: "ERR_INVALID_URL", input: `${input}` });
  }

  const addPrefix = (delimiter, text) => (text === undefined ? "" : delimiter + text);

  // As the standard requires, a setter ignores an invalid value.
  class URL {
    #url;
    #params;

    constructor(input, base) {
      this.#url = resolveUrlOrThrow(input, base);
    }

    static canParse(input, base) {
      return resolveUrl(input, base) !== undefined;
    }

    static parse(input, base) {
      return URL.canParse(input, base) ? new URL(input, base) : null;
    }

    // #params is serialized only when the query is read, so that n appends take O(n) time.
    get #query() {
      if (this.#params && urlBinding.consumeChange(this.#params))
        this.#url.query = `${this.#params}` || undefined;
      return this.#url.query;
    }

    set #query(query) {
      this.#url.query = query;
      if (this.#params) urlBinding.setQuery(this.#params, query ?? "");
    }

    get href() {
      const { username, password, host, fragment } = this.#url;
      const user =
        username || password ? `${username}${addPrefix(":", password || undefined)}@` : "";
      const path = this.pathname;
      const authority =
        host !== undefined ? `//${user}${this.host}` : path.startsWith("//") ? "/." : "";
      return (
        this.protocol + authority + path + addPrefix("?", this.#query) + addPrefix("#", fragment)
      );
    }

    set href(value) {
      this.#url = resolveUrlOrThrow(value);
      this.#query = this.#url.query;
    }

    get origin() {
      const { scheme, path } = this.#url;
      if (scheme === "blob" && /^https?:/i.test(path)) return URL.parse(path)?.origin ?? "null";
      return DEFAULT_PORTS[scheme] ? `${scheme}://${this.host}` : "null";
    }

    get protocol() {
      return `${this.#url.scheme}:`;
    }

    set protocol(value) {
      const url = this.#url;
      const scheme = splitAtFirst(removeTabsAndNewlines(value), ":")[0].toLowerCase();
      if (!/^[a-z][a-z0-9+.-]*$/.test(scheme) || scheme in DEFAULT_PORTS !== isSpecial(url)) return;
      if (
        scheme === "file" ? url.username || url.password || url.port : isSpecial(url) && !url.host
      )
        return;
      url.scheme = scheme;
      setPort(url, url.port);
    }

    get username() {
      return this.#url.username;
    }

    set username(value) {
      if (canHavePort(this.#url)) this.#url.username = encodeUserinfo(toUsvString(value));
    }

    get password() {
      return this.#url.password;
    }

    set password(value) {
      if (canHavePort(this.#url)) this.#url.password = encodeUserinfo(toUsvString(value));
    }

    get host() {
      return this.hostname + addPrefix(":", this.port || undefined);
    }

    set host(value) {
      this.#setHost(value, true);
    }

    get hostname() {
      return this.#url.host ?? "";
    }

    set hostname(value) {
      this.#setHost(value, false);
    }

    #setHost(value, allowsPort) {
      const url = this.#url;
      const [host, port] = splitHostAndPort(
        normalizeSlashes(url, removeTabsAndNewlines(value)).split(/[/?#]/, 1)[0],
      );
      if (isOpaque(url) || (port !== undefined && (!allowsPort || url.scheme === "file"))) return;
      if (host === "" && (port !== undefined || url.username || url.password || url.port)) return;
      if (setHost(url, host) && port) this.port = port;
    }

    get port() {
      return this.#url.port;
    }

    set port(value) {
      const text = `${value}`;
      const digits = text === "" ? "" : /^\d+/.exec(removeTabsAndNewlines(text))?.[0];
      if (digits !== undefined && canHavePort(this.#url)) setPort(this.#url, digits);
    }

    get pathname() {
      const { path } = this.#url;
      return isOpaque(this.#url) ? path : path.map((segment) => `/${segment}`).join("");
    }

    set pathname(value) {
      const url = this.#url;
      const text = normalizeSlashes(url, removeTabsAndNewlines(value));
      if (isOpaque(url)) return;
      url.path = [];
      if (text !== "" || isSpecial(url) || url.host === undefined)
        extendPath(url, text.replace(/^\//, ""));
    }

    get search() {
      return addPrefix("?", this.#query || undefined);
    }

    set search(value) {
      const text = removeTabsAndNewlines(value);
      this.#query = text === "" ? undefined : encodeQuery(this.#url, text.replace(/^\?/, ""));
    }

    get searchParams() {
      this.#params ??= new URLSearchParams(this.search);
      return this.#params;
    }

    get hash() {
      return addPrefix("#", this.#url.fragment || undefined);
    }

    set hash(value) {
      const text = removeTabsAndNewlines(value);
      this.#url.fragment = text === "" ? undefined : encodeFragment(text.replace(/^#/, ""));
    }

    toString() {
      return this.href;
    }

    toJSON() {
      return this.href;
    }

    get [Symbol.toStringTag]() {
      return "URL";
    }
  }

  return { URL, URLSearchParams };
};
