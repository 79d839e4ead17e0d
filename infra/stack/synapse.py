"""Synapse, a Matrix homeserver, cut off from every other server and open to any local account."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from infra.stack.downloads import cached
from infra.stack.server import HOST, Command, Server, answers, run

PACKAGE = "matrix-synapse==1.163.*"
SERVER_NAME = "localhost"
UNLIMITED = {"per_second": 10_000, "burst_count": 10_000}
SETTINGS = {
    "server_name": SERVER_NAME,
    "report_stats": False,
    "trusted_key_servers": [],
    "federation_domain_whitelist": [],
    "enable_registration": True,
    "enable_registration_without_verification": True,
    "bcrypt_rounds": 4,
    "rc_message": UNLIMITED,
    "rc_registration": UNLIMITED,
    "rc_room_creation": UNLIMITED,
    "rc_joins_per_room": UNLIMITED,
    "rc_joins": {"local": UNLIMITED},
    "rc_login": {"address": UNLIMITED, "account": UNLIMITED},
    "rc_invites": {"per_room": UNLIMITED, "per_user": UNLIMITED, "per_issuer": UNLIMITED},
}


@dataclass
class Synapse(Server):
    name = "synapse"

    def prepare(self) -> Command:
        python = cached("synapse", f"{PACKAGE} {sys.version}", _install) / "bin" / "python"
        listener = {
            "port": self.port,
            "bind_addresses": [HOST],
            "type": "http",
            "resources": [{"names": ["client"]}],
        }
        settings = {
            **SETTINGS,
            "listeners": [listener],
            "database": {"name": "sqlite3", "args": {"database": str(self.folder / "homeserver.db")}},
            "media_store_path": str(self.folder / "media"),
            "signing_key_path": str(self.folder / "signing.key"),
        }
        configuration = self.folder / "homeserver.yaml"
        configuration.write_text(json.dumps(settings))
        arguments: list[str | Path] = [python, "-m", "synapse.app.homeserver", "--config-path", configuration]
        if not (self.folder / "signing.key").exists():
            run(*arguments, "--generate-keys")
        return Command(arguments)

    def is_ready(self) -> bool:
        return answers(f"{self.url}/_matrix/client/versions")


def _install(folder: Path) -> None:
    """Into an environment of its own, so that its many pins cannot clash with ours."""
    uv = (sys.executable, "-m", "uv", "--quiet")
    run(*uv, "venv", "--python", sys.executable, folder)
    run(*uv, "pip", "install", "--python", folder, PACKAGE)
