"""What axe finds wrong with a page, and working it by keyboard alone."""

from axe_playwright_python.sync_playwright import Axe


def violations(page):
    found = Axe().run(page).response["violations"]
    return [(rule["id"], node["html"][:200], node["failureSummary"]) for rule in found for node in rule["nodes"]]


def reach(target, most=80):
    """Press Tab until the focus is on it."""
    target.wait_for()
    for _ in range(most):
        if target.evaluate("node => node === document.activeElement"):
            return target.page.keyboard
        target.page.keyboard.press("Tab")
    raise AssertionError(f"the keyboard does not reach {target}")
