"""What a person's own script would do: real commands, and plain HTTP."""

import re
import subprocess
import time

import requests


def command(*arguments, environment, cwd=None):
    done = subprocess.run(arguments, env=environment, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def address_in(log):
    return re.search(r"VNet Studio is at (\S+)/", log)[1]


def password_in(output):
    return re.search(r"Password.*: (\S+)", output)[1]


class Caller:
    def __init__(self, url, token=None):
        self.url, self.session = url, requests.Session()
        self.session.trust_env = False
        if token:
            self.session.headers["Authorization"] = f"Bearer {token}"

    def page(self, path):
        answer = self.session.get(self.url + path, timeout=120)
        answer.raise_for_status()
        return answer.text

    def sign_in(self, email, password):
        self.page("/accounts/login/")
        form = {"login": email, "password": password, "csrfmiddlewaretoken": self.session.cookies["csrftoken"]}
        self.session.post(f"{self.url}/accounts/login/", form, timeout=120).raise_for_status()
        self.session.headers["X-CSRFToken"] = self.session.cookies["csrftoken"]
        return self

    def call(self, method, route, status, **body):
        answer = self.session.request(method, f"{self.url}/api/v1/{route}", json=body or None, timeout=120)
        assert answer.status_code == status, answer.text
        return answer.json()

    def finished(self, route):
        for _ in range(600):
            if (run := self.call("GET", route, 200))["finished_at"]:
                return run
            time.sleep(0.25)
        raise AssertionError(f"It is still {run['state']}")
