#!/usr/bin/python3
"""Usage: browse.py < SCRIPT

Uses pages in headless Chromium as a person would, with real mouse and key events, and prints what
it is asked for. Fails if a page logs an error, opens a dialog or loads anything but itself.

A line of the script is a command and its words, quoted as in a shell. A TARGET is a CSS selector;
`SELECTOR|TEXT` takes the first match whose text starts so.

    open FILE [WIDTH [light|dark]]
    text TARGET                 prints a line for each match, with its cells joined by " | "
    value EXPRESSION            prints its value
    click TARGET [X Y]          X and Y are pixels from its top left, or percentages such as 50%
    hover TARGET [X Y]
    drag TARGET X Y X Y
    type TARGET TEXT
    press KEY...                such as Tab, Enter, ArrowDown or +
    focus TARGET
    focused                     prints the text of what has the focus
    reload
    back
    screenshot FILE
"""
import base64
import json
import os
import pathlib
import shlex
import shutil
import subprocess
import sys
import tempfile

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-extensions --remote-debugging-pipe""".split()
HEIGHT = 1000
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}

FIND = """((target) => {
    const [selector, ...start] = target.split("|");
    return [...document.querySelectorAll(selector)]
        .filter((item) => item.textContent.startsWith(start.join("|")));
})(%s)"""
TEXTS = """.map((item) => item.matches("tr, .card, .tooltip, .histogram")
    ? [...item.children].map((cell) => cell.textContent).join(" | ") : item.textContent)"""
BOX = """.map((item, index) => index ||
    (item.scrollIntoView({ block: "nearest" }), item.getBoundingClientRect().toJSON()))[0]"""


class Browser:
    """Chromium's DevTools protocol, over the descriptors 3 and 4 that it expects."""

    def __init__(self, profile):
        flags = [*FLAGS, f"--user-data-dir={profile}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread = b""
        self.last_id = 0
        self.loaded = False
        self.url = None
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def receive(self):
        while b"\0" not in self.unread:
            piece = self.process.stdout.read1()
            if not piece:
                sys.exit("Chromium ended early")
            self.unread += piece
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        self.check(message.get("method"), message.get("params"))
        return message

    def check(self, event, details):
        self.loaded |= event == "Page.loadEventFired"
        faults = "Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"
        if event in faults:
            sys.exit(f"{event}: {details}")
        if event == "Network.requestWillBeSent" and details["request"]["url"] != self.url:
            sys.exit(f"the page asked for {details['request']['url']}")

    def call(self, method, **parameters):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.last_id:
            pass
        if "error" in message or "exceptionDetails" in message["result"]:
            sys.exit(f"{method}: {message}")
        return message["result"]

    def load(self, method, **parameters):
        self.loaded = False
        self.call(method, **parameters)
        while not self.loaded:
            self.receive()

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        return result["result"].get("value")

    def close(self):
        """Chromium ends when its pipe does."""
        self.process.stdin.close()
        self.process.stdout.read()
        self.process.wait()


class Person:
    """The commands of a script."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, path, width="1400", scheme="light"):
        browser = self.browser
        browser.call("Emulation.setDeviceMetricsOverride", width=int(width), height=HEIGHT,
                     deviceScaleFactor=1, mobile=False)
        browser.call("Emulation.setEmulatedMedia",
                     features=[{"name": "prefers-color-scheme", "value": scheme}])
        browser.url = pathlib.Path(path).resolve().as_uri()
        browser.load("Page.navigate", url=browser.url)

    def reload(self):
        self.browser.load("Page.reload")

    def back(self):
        self.browser.evaluate("""new Promise((done) => {
            addEventListener("popstate", () => done(), { once: true });
            history.back();
        })""")

    def text(self, target):
        for line in self.browser.evaluate(FIND % json.dumps(target) + TEXTS):
            print(line)

    def value(self, expression):
        print(self.browser.evaluate(expression))

    def _mouse(self, event, target, x, y, button="left"):
        box = self.browser.evaluate(FIND % json.dumps(target) + BOX)
        if not box:
            sys.exit(f"there is no {target}")
        x, y = (size * float(word[:-1]) / 100 if word.endswith("%") else float(word)
                for word, size in ((x, box["width"]), (y, box["height"])))
        self.browser.call("Input.dispatchMouseEvent", type=event, x=box["x"] + x, y=box["y"] + y,
                          button=button, clickCount=1)

    def hover(self, target, x="50%", y="50%"):
        self._mouse("mouseMoved", target, x, y, button="none")

    def click(self, target, x="50%", y="50%"):
        self.drag(target, x, y, x, y)

    def drag(self, target, from_x, from_y, to_x, to_y):
        self._mouse("mousePressed", target, from_x, from_y)
        self._mouse("mouseReleased", target, to_x, to_y)

    def type(self, target, text):
        self.browser.evaluate(FIND % json.dumps(target) + "[0].select()")
        self.browser.call("Input.insertText", text=text)

    def press(self, *keys):
        for key in keys:
            details = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            self.browser.call("Input.dispatchKeyEvent", type="keyDown", text=text, **details)
            self.browser.call("Input.dispatchKeyEvent", type="keyUp", **details)

    def focus(self, target):
        self.browser.evaluate(FIND % json.dumps(target) + "[0].focus()")

    def focused(self):
        print(self.browser.evaluate("[document.activeElement]" + TEXTS)[0])

    def screenshot(self, path):
        size = self.browser.call("Page.getLayoutMetrics")["cssContentSize"]
        picture = self.browser.call("Page.captureScreenshot", captureBeyondViewport=True,
                                    clip={**size, "scale": 1})
        pathlib.Path(path).write_bytes(base64.b64decode(picture["data"]))


def main():
    sys.stdout.reconfigure(encoding="utf-8")
    sys.stdin.reconfigure(encoding="utf-8")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        try:
            for command, *words in filter(None, map(shlex.split, sys.stdin)):
                getattr(Person(browser), command)(*words)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
