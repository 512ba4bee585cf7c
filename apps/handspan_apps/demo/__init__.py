"""The Gradio app: live reading, teaching and practice at the camera, and uploads."""
