"""A link as a QR code. Always dark on light, since not every phone reads the reverse."""

import io

import segno


def qr_svg(link: str) -> str:
    """An <svg> element that fills the width it is given."""
    return segno.make_qr(link).svg_inline(light="white", omitsize=True, title="QR code of the link")


def qr_png(link: str) -> bytes:
    segno.make_qr(link).save(picture := io.BytesIO(), "png", scale=10)
    return picture.getvalue()


def qr_text(link: str, in_colour: bool) -> str:
    """For a terminal. Its blocks are the light squares, so in colour it is set white on black whatever the theme."""
    segno.make_qr(link).terminal(text := io.StringIO(), compact=True, border=2)
    return "\n".join(f"\033[97;40m{line}\033[0m" if in_colour else line for line in text.getvalue().splitlines())
