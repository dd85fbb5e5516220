"""Records the tokens and embeddings of the model's reference implementation.

    pip install sentence-transformers
    python3 tests/search/record-reference.py > tests/search/reference.jsonl
"""

import json

from sentence_transformers import SentenceTransformer

EMBEDDED = [
    "make a folder",
    "x",
    "git diff staged: Shows changes that are staged for commit. repo path, context lines",
    "Qual é a temperatura em São Paulo?",
    "获取 GitHub 的热门仓库",
    "Search file contents for a pattern, and return matching lines with their paths. " * 5,
]
TOKENIZED = [
    "",
    " \t\r\n",
    "mcp__github__createPullRequest(owner, repo) -> $PR_URL #42 ##s",
    "don't re-run e.g. v1.2.3; 100% [ok] {a|b} ~^`",
    "Ångström naïve CAFÉ cafe\u0301 İstanbul Straße ΟΔΟΣ Привет",
    "ひらがな カタカナ がぎ ｶﾀ 한국어 𠀀 ＡＢＣ ﬁle ½",
    "नमस्ते مرحبا שָׁלוֹם สวัสดี",
    "smile😀 🇩🇪 ©™ €5 “quoted” — dash… ¿qué?",
    "zero\u200bwidth soft\xadhyphen no\xa0break bell\x07s form\x0cfeed tab\x0bbed \ufffd \ue000 a\u2028b",
    "a" * 100 + " end",
    "a" * 101 + " end",
]

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
model.max_seq_length = 48  # DEFAULT_MAX_TOKENS in encoder.c

for text in EMBEDDED + TOKENIZED:
    tokens = model.tokenizer(text, truncation=True, max_length=model.max_seq_length)["input_ids"]
    entry = {"text": text, "tokens": tokens}
    if text in EMBEDDED:
        entry["vector"] = [round(float(value), 3) for value in model.encode(text)]
    print(json.dumps(entry, separators=(",", ":")))
