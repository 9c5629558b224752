"""Shows a page in Jupyter."""

import html


def framed(page: str) -> str:
    """In a frame, the page's styles and the notebook's stay apart."""
    frame = 'sandbox="allow-scripts" style="width:100%;height:44rem;border:0"'
    return f'<iframe {frame} srcdoc="{html.escape(page)}"></iframe>'
