"""Texts as a search compares them: without regard to case, spacing or how accents are stored."""


def tidy(text: str) -> str:
    text = " ".join(text.split())
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFC", text)


def caseless(text: str) -> str:
    """Turkish pairs I with a dotless i, and i with a dotted I, so all four count as one."""
    return text.casefold().replace("i\N{COMBINING DOT ABOVE}", "i").replace("\u0131", "i")


def folded(text: str) -> str:
    return caseless(tidy(text))
