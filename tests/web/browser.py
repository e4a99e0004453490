"""Headless Chromium, driven as a person would: by the words on the page."""

import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from devtools.waiting import wait_for


class Browser(webdriver.Chrome):
    def __init__(self):
        # Given both paths, Selenium downloads nothing.
        program, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not (program and driver):
            raise RuntimeError("the dashboard's tests need chromium and chromedriver on PATH")
        options = webdriver.ChromeOptions()
        options.binary_location = program
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in (
            "--headless=new",
            "--no-sandbox",  # CI runs as root
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ):
            options.add_argument(flag)
        super().__init__(options, webdriver.ChromeService(driver))

    def one(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector="body"):
        """In one step, so that a page which changes meanwhile leaves no stale element."""
        return self.execute_script(
            "return document.querySelector(arguments[0])?.innerText ?? ''", selector
        )

    def wait_for_text(self, words, selector="body"):
        wait_for(lambda: words in self.text(selector), what=f"{words!r} in {selector}")

    def control(self, label):
        controls = self.find_elements(By.CSS_SELECTOR, "a, button, summary")
        return next(each for each in controls if each.text == label)

    def follow(self, label):
        """Click, and wait for the page that this leads to."""
        self.leave_by(self.control(label).click)

    def leave_by(self, action):
        self.execute_script("window.left = true")
        action()
        arrived = "return !window.left && document.readyState == 'complete'"
        wait_for(lambda: self.execute_script(arrived), what="the next page")

    def fill(self, **fields):
        for name, value in fields.items():
            field = self.one(f"#{name}")
            if field.tag_name == "select":
                Select(field).select_by_value(value)
            else:
                field.clear()
                field.send_keys(value)

    def imitate(self, width=1280, height=900, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
