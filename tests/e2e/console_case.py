"""What the console's tests share: a browser, tokens, and the checks that every page must pass."""

from browser import Browser
from harness import Case

SETTINGS = {"http.listen": "127.0.0.1:0", "api.calls_per_second": 10000}


def markup(name):
    return f"<img src=x onerror=alert(1)><b id={name}>"


def flags(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


class ConsoleCase(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.driver.quit)

    def tearDown(self):
        self.browser.reset()
        self.assertEqual(self.browser.faults(), [])

    def attach(self, daemon):
        self.daemon = daemon
        self.listener = daemon.status().http_address
        self.address = f"http://{self.listener}/"

    def start_again(self):
        """On the port that the browser knows."""
        self.daemon.arguments += ("--set", f"http.listen={self.listener}")
        self.daemon.start()

    def token(self, role, name=None):
        return self.json("tokens", "create", name or f"the-{role}", "--role", role)["secret"]

    def sign_in(self, role, page="Incidents", name=None):
        self.browser.driver.get(f"{self.address}#token={self.token(role, name)}")
        self.browser.see(name or f"the-{role}", ".account")
        self.browser.click(page)

    def see_as_text(self, *names):
        for name in names:
            self.browser.see(markup(name))
        self.assertEqual(self.browser.all("main img, b[id], a[href]:not([href^='#/'])"), [])

    def assert_usable(self):
        """On the page as it is now."""
        self.assertEqual(self.browser.barriers(), [], self.browser.driver.current_url)
        self.assertFalse(self.browser.scrolls_sideways(), self.browser.driver.current_url)

    def expect_failed_requests(self):
        self.browser.reset()
        for fault in self.browser.faults():
            self.assertIn("Failed to load resource", fault)
