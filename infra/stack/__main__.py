"""`python -m infra.stack up|down|status`: Kafka and OpenSearch, left running for development."""

import argparse
import sys

from infra.stack import Stack, StackError


def up(kafka_port: int, opensearch_port: int) -> int:
    stack = Stack.shared(kafka_port, opensearch_port)
    stack.start()
    status()
    # Alone on stdout, so that a shell can `eval` them.
    for name, value in stack.settings.items():
        print(f"export {name}={value}")
    return 0


def down() -> int:
    Stack.shared().stop()
    status()
    return 0


def status() -> int:
    servers = Stack.shared().servers
    for server in servers:
        state = f"running at {server.url} (pid {server.pid})" if server.pid else "stopped"
        print(f"{server.name}: {state}; data and logs in {server.folder}", file=sys.stderr)
    return 0 if all(server.pid for server in servers) else 1


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m infra.stack", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser("up", help="start the servers and print the settings to export")
    start.add_argument("--kafka-port", type=port, default=9092)
    start.add_argument("--opensearch-port", type=port, default=9200)
    commands.add_parser("down", help="stop the servers, keeping their data")
    commands.add_parser("status", help="say what is running; exit 1 unless both are")
    arguments = parser.parse_args()
    try:
        if arguments.command == "up":
            return up(arguments.kafka_port, arguments.opensearch_port)
        return down() if arguments.command == "down" else status()
    except (StackError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


def port(text: str) -> int:
    if not 0 < int(text) < 1 << 16:
        raise ValueError(text)
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
