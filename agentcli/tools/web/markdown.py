"""HTML as Markdown. It runs apart."""

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

MAX_DEPTH = 256


def markdown(html: str, url: str) -> str:
    options = ConversionOptions(
        base_url=url,
        extract_metadata=False,
        compact_tables=True,
        inline_data_media="alt_text_only",
        max_depth=MAX_DEPTH,
        # Some frameworks wrap the whole page in a form.
        preprocessing=PreprocessingOptions(remove_forms=False),
    )
    result = convert(html, options)
    gaps = {f"[Part of the page may be missing: {w.message}]": None for w in result.warnings}
    return "\n".join([(result.content or "").strip(), *list(gaps)[:3]]).strip()
