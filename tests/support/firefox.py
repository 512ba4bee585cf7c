"""Firefox through geckodriver. Playwright drives only its own build of Firefox."""

import os
import shutil
from contextlib import contextmanager

# Nothing may be looked up, fetched or reported in the background.
_QUIET = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "app.update.auto": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.search.update": False,
    "browser.topsites.contile.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "security.OCSP.enabled": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}


def programs():
    """Firefox and geckodriver, or None."""
    found = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    return found if all(found) else None


@contextmanager
def firefox():
    from selenium import webdriver

    # With both programs named, Selenium's manager never runs; it would download them, and report that.
    os.environ.update(SE_AVOID_STATS="true", SE_OFFLINE="true")
    options = webdriver.FirefoxOptions()
    options.binary_location, driver_path = programs()
    options.add_argument("-headless")
    options.accept_insecure_certs = True
    for name, value in (_QUIET | {"media.autoplay.default": 0}).items():
        options.set_preference(name, value)
    environment = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
    with webdriver.Firefox(options, webdriver.FirefoxService(driver_path, env=environment)) as driver:
        driver.set_window_size(1280, 900)
        yield driver
