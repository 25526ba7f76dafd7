"""Visitors of the web server's sites, which send what the page would."""

import asyncio
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from coop_agents.table.server import application

EXPERIMENT = """
task = "FrostyParadeLeader-v0"
options = {kids = 4, copies = 1, wilds = 1, goal = 2}
partners = ["scripted", "random"]
practice_partner = "blind"
rounds = 2
completion_code = "CODE1234"
texts.consent = "# Agree?"
questions = [
    {name = "liked", text = "I liked it.", scale = 5},
    {name = "why", text = "Why?", optional = true},
    {name = "plays", text = "Do you play?", choices = ["Yes", "No"], after = "all"},
]
"""


def actions_in(choice):
    for option in choice["options"].values():
        yield from actions_in(option) if isinstance(option, dict) else [option]


def post(app, name, url="http://localhost", method="POST", **request):
    """One request through the whole application, in this thread and without a socket."""

    async def send():
        transport = httpx.ASGITransport(app, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport, base_url=url) as client:
            return await client.request(method, f"/api/{name}", **request)

    return asyncio.run(send())


@contextmanager
def hanging_partner(player, visitor):
    """The visitor plays to a game's end, but the player's next call lasts as long as this block."""
    reached, released = threading.Event(), threading.Event()

    def act(*arguments, act=player.act, **extra):
        if not reached.is_set():
            reached.set()
            assert released.wait(60), "the other tables have waited for this partner"
        return act(*arguments, **extra)

    player.act = act
    with ThreadPoolExecutor(1) as thread:
        playing = thread.submit(visitor.go_on, lambda screen: "ending" in screen)
        try:
            assert reached.wait(60)
            yield
        finally:
            released.set()
        playing.result()


class Visitor:
    def __init__(self, site, **link):
        self.link, self.token, self.received = link, "", []
        self.chance = random.Random(json.dumps(link))
        self.answers = {"liked": "3", "plays": "Yes"}
        self.visit(site)

    def visit(self, site):
        self.app = application(site)
        return self.send("screen")

    def request(self, name, **body):
        headers = {"Authorization": f"Bearer {self.token}"}
        response = post(self.app, name, json={"link": self.link} | body, headers=headers)
        self.received.append(response.text)
        return response

    def send(self, name, **body):
        response = self.request(name, **body)
        assert response.status_code == 200, response.text
        self.screen = response.json()
        self.token = self.screen.get("token", self.token)
        return self.screen

    def next_request(self):
        """The name and the body of a request that goes one step on."""
        screen = self.screen
        if screen["screen"] == "consent":
            return "consent", {}
        if screen["screen"] == "questions":
            names = [question["name"] for question in screen["questions"]]
            answers = {name: answer for name, answer in self.answers.items() if name in names}
            return "answer", {"at": screen["at"], "answers": answers}
        if screen.get("choices"):
            action = self.chance.choice(sorted(set(actions_in(screen["choices"]))))
            return "move", {"at": screen["at"], "action": action, "seconds": 1.25}
        return "next", {"at": screen["at"]}

    def step(self):
        name, body = self.next_request()
        return self.send(name, **body)

    def go_on(self, until=lambda screen: screen["screen"] == "done"):
        while not until(self.screen):
            self.step()
        return self
