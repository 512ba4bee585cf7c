"""One module for each page, and for the larger parts of a page."""
