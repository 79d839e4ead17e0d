"""People on a real homeserver, doing what `SlackServer` lets a test do on Slack."""

import uuid

import httpx


class Homeserver:
    def __init__(self, url):
        self.url = url
        self._http = httpx.AsyncClient(base_url=f"{url}/_matrix/client/v3", trust_env=False, timeout=30)
        self.ids, self.tokens = {}, {}

    async def __aenter__(self):
        for name in ("Ana", "Bo", "Backscroll"):
            account = {
                "username": f"{name.lower()}-{uuid.uuid4().hex[:8]}",
                "auth": {"type": "m.login.dummy"},
            }
            made = await self.call("POST", "/register", None, {**account, "password": uuid.uuid4().hex})
            self.ids[name], self.tokens[name] = made["user_id"], made["access_token"]
            await self.call("PUT", f"/profile/{self.ids[name]}/displayname", name, {"displayname": name})
        return self

    async def __aexit__(self, *error):
        await self._http.aclose()

    async def call(self, method, path, user, body=None):
        headers = {"Authorization": f"Bearer {self.tokens[user]}"} if user else {}
        return (await self._http.request(method, path, json=body, headers=headers)).raise_for_status().json()

    async def open_channel(self, private=False):
        """The bot is invited, and left to accept."""
        room = {
            "preset": "private_chat" if private else "public_chat",
            "invite": [self.ids["Bo"], self.ids["Backscroll"]],
        }
        room_id = (await self.call("POST", "/createRoom", "Ana", room))["room_id"]
        await self.call("POST", f"/rooms/{room_id}/join", "Bo", {})
        return room_id

    async def send(self, room, content, user="Ana", kind="m.room.message"):
        return (await self.call("PUT", f"/rooms/{room}/send/{kind}/{uuid.uuid4().hex}", user, content))[
            "event_id"
        ]

    async def post(self, room, text, thread=None, user="Ana", **fields):
        if thread:
            fields["m.relates_to"] = {"rel_type": "m.thread", "event_id": thread}
        return await self.send(room, {"msgtype": "m.text", "body": text, **fields}, user)

    async def ask(self, room, text, thread=None):
        mention = {"m.mentions": {"user_ids": [self.ids["Backscroll"]]}}
        return await self.post(room, f"Backscroll: {text}", thread, "Bo", **mention)

    async def edit(self, room, event_id, text, user="Ana"):
        edit = {
            "m.new_content": {"msgtype": "m.text", "body": text},
            "m.relates_to": {"rel_type": "m.replace", "event_id": event_id},
        }
        return await self.post(room, f"* {text}", user=user, **edit)

    async def delete(self, room, event_id):
        await self.call("PUT", f"/rooms/{room}/redact/{event_id}/{uuid.uuid4().hex}", "Ana", {})

    async def replies(self, room, thread, reader="Ana"):
        events = (await self.call("GET", f"/rooms/{room}/messages?dir=b&limit=100", reader))["chunk"]
        contents = [
            event["content"] for event in reversed(events) if event["sender"] == self.ids["Backscroll"]
        ]
        return [each for each in contents if each.get("m.relates_to", {}).get("event_id") == thread]

    async def answers(self, room, thread):
        return [content["body"] for content in await self.replies(room, thread)]

    def link(self, room, event_id):
        return f"https://matrix.to/#/{room}/{event_id}"

    def session(self, room):
        return f"matrix-{room}"

    @property
    def env(self):
        return {"BACKSCROLL_MATRIX_URL": self.url, "BACKSCROLL_MATRIX_TOKEN": self.tokens["Backscroll"]}
