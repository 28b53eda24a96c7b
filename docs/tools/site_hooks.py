"""What MkDocs calls as it builds the site."""


def on_page_content(html: str, **_: object) -> str:
    """In a table, GitHub needs a backslash before a bar in code, and Python-Markdown would show it."""
    return html.replace(r"\|", "|")
