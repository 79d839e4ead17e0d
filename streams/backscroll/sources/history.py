"""One run over files and folders: the messages in them, and an account of everything else."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial

from backscroll.model.errors import InvalidInput
from backscroll.model.message import Message
from backscroll.sources import chatgpt, slack
from backscroll.sources.files import File, Folder, open_path
from backscroll.sources.formats import READERS, Format, guess_format, recognise
from backscroll.sources.reader import Item, Note, Options, Problem, Skip

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".txt", ".csv", ".tsv")
_NOT_HISTORY = Note("was left out: it is not chat history in a known format")

_Job = tuple[File, Callable[[], Iterator[Item]]]


class History:
    """Opens every path at once, so that a mistyped one is refused before anything is stored."""

    def __init__(
        self,
        paths: Sequence[str],
        resources: ExitStack,
        options: Options,
        forced: Format | None,
        on_problem: Callable[[str], None],
    ) -> None:
        self.skipped: Counter[Skip] = Counter()
        self.problems = 0
        self.notes: dict[Note, list[str]] = {}
        """The files that each note is about."""
        self._options = options
        self._forced = forced
        self._on_problem = on_problem
        self._jobs: list[_Job] = []
        for path in paths:
            opened = open_path(path, resources)
            if isinstance(opened, File):
                self._jobs.append((opened, partial(self._read_named, opened)))
            else:
                self._plan_folder(path, opened)
        self.size = sum(file.size for file, _ in self._jobs)
        self._finished = 0
        self._current: File | None = None

    @property
    def position(self) -> int:
        """The bytes read so far, out of `size`."""
        return self._finished + (self._current.position if self._current else 0)

    def messages(self) -> Iterator[Message]:
        for file, read in self._jobs:
            self._current = file
            for item in _contained(read):
                if isinstance(item, Message):
                    yield item
                elif isinstance(item, Skip):
                    self.skipped[item] += 1
                elif isinstance(item, Note):
                    self._note(item, file)
                else:
                    self.problems += 1
                    self._on_problem(item.located(file.name))
            self._current = None
            self._finished += file.size

    def _note(self, note: Note, file: File) -> None:
        names = self.notes.setdefault(note, [])
        if file.name not in names[-1:]:
            names.append(file.name)

    def _read_named(self, file: File) -> Iterator[Item]:
        if not file.head().strip():
            return iter([Note("is empty")])
        name = self._forced or recognise(file) or guess_format(file)
        if name is None:
            raise Problem(f"is not in a known format ({', '.join(Format)}); --format names one")
        return READERS[name].read(file, self._options)

    def _plan_folder(self, path: str, folder: Folder) -> None:
        roots = slack.roots(folder) if self._forced in (None, Format.SLACK) else []
        planned = len(self._jobs)
        for root in roots:
            self._jobs.extend(slack.days(folder, root, self._options))
        for inside, file in folder.items():
            if file.suffix not in _SUFFIXES or inside.name == chatgpt.FEEDBACK_FILE:
                continue
            if not any(inside.is_relative_to(root) for root in roots):
                self._plan_found(file)
        if len(self._jobs) == planned and not roots:
            raise InvalidInput(f"{path}: holds no chat history in a known format ({', '.join(Format)})")

    def _plan_found(self, file: File) -> None:
        try:
            name = recognise(file)
        except Problem:
            # Reading it again will report the problem in its turn.
            self._jobs.append((file, partial(self._read_named, file)))
            return
        if name := self._forced or name:
            self._jobs.append((file, partial(READERS[name].read, file, self._options)))
        else:
            self._note(_NOT_HISTORY, file)


def _contained(read: Callable[[], Iterator[Item]]) -> Iterator[Item]:
    """A file that cannot be read to its end does not stop the next."""
    try:
        yield from read()
    except Problem as problem:
        yield problem
    except InvalidInput as error:
        yield Problem(str(error))
