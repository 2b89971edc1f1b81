"""The page's main paths in Firefox, driven over the WebDriver protocol, as Playwright needs its own build."""

import re
import shutil
import subprocess
import time

import httpx
import pytest

import pavecast
from tests.commands import program

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
PATIENCE_S = 60


def eventually(probe):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := probe()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


class Firefox:
    def __init__(self, client, downloads):
        self._client, self.downloads = client, downloads

    def send(self, path, **body):
        answer = self._client.post(path, json=body)
        assert answer.is_success, answer.text
        return answer.json()["value"]

    def run(self, script):
        return self.send("execute/sync", script=f"return {script}", args=[])

    def open(self, url):
        self.send("url", url="about:blank")
        self.send("url", url=url)

    def _element(self, xpath):
        shown = f"//*[not(ancestor::div[@hidden])]/{xpath}"
        return f"element/{self.send('element', using='xpath', value=shown)[ELEMENT]}"

    def click(self, tag, text):
        self.send(self._element(f"{tag}[.='{text}']") + "/click")

    def clear(self, name):
        self.send(self._element(f"input[@name='{name}']") + "/clear")

    def type(self, name, text):
        self.send(self._element(f"input[@name='{name}']") + "/value", text=text)

    def shows(self, text):
        settled = "document.querySelector('[aria-busy=true]') ? '' : document.body.innerText"
        assert eventually(lambda: text in self.run(settled)), self.run("document.body.innerText")
        assert eventually(lambda: self.run("document.querySelectorAll('svg .line').length"))
        assert not re.search(r"\b(NaN|undefined|No answer)\b", self.run("document.body.innerHTML"))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    binary, folder = shutil.which("firefox-esr") or program("firefox"), tmp_path_factory.mktemp("firefox")
    log, command = folder / "driver.log", [program("geckodriver"), "--port=0", "--websocket-port=0"]
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    prefs |= {"browser.download.alwaysOpenPanel": False}
    options = {"binary": binary, "args": ["-headless"], "prefs": prefs}
    wanted = {"alwaysMatch": {"moz:firefoxOptions": options, "timeouts": {"implicit": 20_000}}}
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as driver:
        try:
            address = eventually(lambda: re.search(r"Listening on (\S+)", log.read_text()))[1]
            with httpx.Client(
                base_url=f"http://{address}/session", timeout=PATIENCE_S, trust_env=False
            ) as client:
                started = client.post(f"http://{address}/session", json={"capabilities": wanted})
                assert started.is_success, started.text
                client.base_url = session = f"http://{address}/session/{started.json()['value']['sessionId']}"
                yield Firefox(client, folder)
                client.delete(session)
        finally:
            driver.terminate()


def test_a_section_is_forecast_in_both_systems_of_units(firefox, service):
    firefox.open(f"{service.url}/#ltpp")
    firefox.clear("iri_m_km")
    firefox.type("iri_m_km", "2,5")
    model = pavecast.load("ltpp")
    last = model.forecast([model.job("forecast").example | {"iri_m_km": 2.5}])[0]["predicted_iri_m_km"][-1]
    firefox.shows(f"IRI goes from 2.50 to {last:.2f} m/km")
    firefox.click("option", "US")
    firefox.shows(f"IRI goes from 158 to {last * 63.36:.0f} in/mi")
    firefox.click("option", "Metric")
    firefox.shows("IRI goes from 2.50")


def test_a_file_is_forecast_downloaded_and_planned(firefox, service, tmp_path):
    path = tmp_path / "roads.csv"
    path.write_text("id,surface,iri_m_km,length_km,lat,lon\nA,ac,3.4,2,45,-93\nB,ac,1,6,45.1,-93\n")
    firefox.open(f"{service.url}/#ltpp/file")
    firefox.type("sections", str(path))
    firefox.shows("goes from 25% to")
    firefox.shows("Already past it")
    firefox.click("button", "Download result")
    result = firefox.downloads / "roads-ltpp-forecast.csv"
    assert eventually(lambda: result.exists() and "predicted_iri_m_km_y10" in result.read_text("utf-8"))
    firefox.click("button", "A")
    firefox.shows("IRI goes from 3.40")
    firefox.click("button", "Close")
    firefox.click("a", "Programme")
    firefox.shows("Overlay\t300,000")


def test_a_road_gets_its_survey_plan(firefox, service):
    firefox.open(f"{service.url}/#nh148n/file")
    firefox.click("button", "Load an example")
    firefox.shows("120 of 120 rows answered")
    firefox.shows("lane-km in")
