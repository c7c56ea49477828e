"""The one spelling in which names are stored and compared."""

from functools import lru_cache

from unidecode import unidecode


@lru_cache(maxsize=2**16)
def folded(text: str | None) -> str:
    """Lower case, without accents or outer spaces. Missing text is ''."""
    return unidecode(text or "").replace("\0", "").lower().strip()
