"""A link to hand out: as text to copy, and as a QR code."""

import base64
from html import escape

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from handspan_apps.qr import qr_png

_LONGEST_FOR_QR = 1000  # characters; beyond this a phone cannot read the code from a screen


def hand_out(link: str, purpose: str, name: str) -> DeltaGenerator:
    """Returns the place under the link, beside the code."""
    left, right = st.columns([3, 1], gap="large")
    left.write(purpose)
    left.html(
        f'<a href="{escape(link)}" target="_blank" style="color: inherit; overflow-wrap: anywhere">{escape(link)}</a>'
    )
    if len(link) <= _LONGEST_FOR_QR:
        picture = qr_png(link)
        source = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
        right.html(f'<img src="{source}" alt="QR code of the link" style="width: 100%; max-width: 240px">')
        right.download_button("Download the QR code", picture, f"{name}.png", "image/png", name, on_click="ignore")
    return left
