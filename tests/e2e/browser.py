"""Headless Chromium, driven as a person would: by what is on the screen."""

import os
import shutil
from pathlib import Path

from harness import TIMEOUT
from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

AXE = Path(__file__).parents[2] / "tools/console/node_modules/axe-core/axe.min.js"
# What comes of touching a page in the moment that it is redrawn.
REDRAWING = [
    exceptions.ElementClickInterceptedException,
    exceptions.ElementNotInteractableException,
    exceptions.StaleElementReferenceException,
]
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1400,1000",
]


def program(name):
    path = shutil.which(name)
    if path is None:
        raise RuntimeError(f"{name} is not on PATH; run `tools/install-packages browser`")
    return path


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        # Chromium does not start as root with its sandbox.
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        self.driver = webdriver.Chrome(service=Service(program("chromedriver")), options=options)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector="body"):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return "\n".join(self.driver.execute_script(script, selector))

    def until(self, condition, what):
        wait = WebDriverWait(self.driver, TIMEOUT / 2, 0.02, REDRAWING)
        try:
            return wait.until(lambda _: condition())
        except Exception as error:
            raise AssertionError(f"no {what} on this page:\n{self.text()}") from error

    def see(self, text, selector="body"):
        self.until(lambda: text in self.text(selector), repr(text))

    def click(self, name):
        """Clicks the control of that name: the open dialog's, if there is one."""

        def clicked():
            scope = "//dialog" if self.all("dialog") else ""
            named = f'@aria-label="{name}" or (not(@aria-label) and text()="{name}")'
            path = f"{scope}//*[self::a or self::button or self::summary or self::input][{named}]"
            controls = self.driver.find_elements(By.XPATH, path)
            if controls:
                controls[0].click()
            return controls

        self.until(clicked, f"control {name!r}")

    def press(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()

    def fill(self, **values):
        for name, value in values.items():
            (field,) = self.until(lambda: self.all(f"[name={name}]"), f"field {name!r}")
            if field.tag_name == "select":
                Select(field).select_by_visible_text(value)
            else:
                field.send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, value)

    def confirm(self, verb, **values):
        """Fills in the open dialog and sends it."""
        self.fill(**values)
        self.click(verb)
        self.until(lambda: not self.all("dialog"), "end of the dialog")

    def go(self, page):
        self.driver.execute_script("location.hash = arguments[0]", f"#/{page}")

    def poll(self):
        """As on returning to the tab, the console asks for news at once."""
        self.driver.execute_script("document.dispatchEvent(new Event('visibilitychange'))")

    def settle(self):
        """Waits until the last action is over, so that keys are taken again."""
        self.until(lambda: not self.all("[aria-busy=true]"), "end of the action")

    def open_window(self):
        """Goes on in a new window, which has a session of its own. Returns the one before."""
        before = self.driver.current_window_handle
        self.driver.switch_to.new_window("window")
        return before

    def emulate(self, dark, width):
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        screen = {"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def set_zone(self, name):
        self.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": name})

    def reset(self):
        """Leaves one blank window, as it was at first."""
        for handle in self.driver.window_handles[1:]:
            self.driver.switch_to.window(handle)
            self.driver.close()
        self.driver.switch_to.window(self.driver.window_handles[0])
        self.driver.get("about:blank")
        self.emulate(dark=False, width=1400)
        self.set_zone("")

    def scrolls_sideways(self):
        script = "const page = document.documentElement; return page.scrollWidth > page.clientWidth"
        return self.driver.execute_script(script)

    def has_drawn_charts(self):
        """Whether the page has charts, and each one that is in view has some ink."""
        script = """const inked = (canvas) => canvas?.getContext("2d")
                .getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean) ?? false;
            return [...document.querySelectorAll("driftgate-chart")]
                .filter((chart) => chart.checkVisibility())
                .map((chart) => inked(chart.shadowRoot?.firstChild));"""
        return set(self.driver.execute_script(script)) == {True}

    def barriers(self):
        """What axe rates as serious or critical on the page."""
        if not AXE.exists():
            raise RuntimeError("axe-core is missing; run `tools/console/install`")
        if not self.driver.execute_script("return 'axe' in window"):
            self.driver.execute_script(AXE.read_text())
        script = """axe.run({resultTypes: ["violations"]}).then(({violations}) => arguments[0](
            violations.filter(({impact}) => impact === "serious" || impact === "critical")
                .map(({id, nodes}) => `${id}: ${nodes[0].html}: ${nodes[0].failureSummary}`)));"""
        return self.driver.execute_async_script(script)

    def faults(self):
        """Uncaught errors, breaches of the content policy and failed requests, since last asked."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
