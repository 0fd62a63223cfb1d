"""Putting a bag in a Zenodo draft, once. Nothing here publishes: that cannot be undone.

The API has no idempotency key. So a draft carries the hash of its records from the request that makes it,
and is looked for before that request, and after it if the reply is lost.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from twice.archive.citation import Citation
from twice.archive.deposit_api import PAUSES, DepositApi, UnknownOutcomeError
from twice.errors import InconclusiveError, TwiceError
from twice.progress import notice
from twice.report.text import plain
from twice.report.words import some

FILE = "results.zip"
"""One name for every version, so that a new bag replaces the one that is carried over."""
DEPOSITS = "deposit/depositions"
PAGE = 25


class Deposit(BaseModel):
    id: int
    conceptrecid: int | None = None
    """The same for all versions of a record."""
    submitted: bool = False
    metadata: dict[str, Any] = {}
    links: dict[str, Any] = {}

    @property
    def path(self) -> str:
        return f"{DEPOSITS}/{self.id}"


class _File(BaseModel):
    id: str | int
    filename: str
    checksum: str | None = None


@dataclass(frozen=True)
class _Uploader:
    api: DepositApi
    citation: Citation

    def _get(self, number: int | str) -> Deposit:
        return Deposit.model_validate(self.api.repeatable("GET", f"{DEPOSITS}/{number}"))

    def _mine(self) -> Iterator[Deposit]:
        seen: set[int] = set()
        for page in count(1):
            listed = self.api.repeatable("GET", f"{DEPOSITS}?all_versions=true&size={PAGE}&page={page}")
            new = [one for one in TypeAdapter(list[Deposit]).validate_python(listed) if one.id not in seen]
            if not new:
                return
            seen.update(one.id for one in new)
            yield from new

    def _has_these_records(self, one: Deposit) -> bool:
        return any(
            mark in str(one.metadata) for mark in (self.citation.records_sha256, self.citation.version)
        )

    def _with_these_records(self) -> Deposit | None:
        return next(filter(self._has_these_records, self._mine()), None)

    def _make(self, find: Callable[[], Deposit | None], create: Callable[[], Deposit]) -> Deposit:
        if found := find():
            return self._get(found.id)
        try:
            return create()
        except UnknownOutcomeError as error:
            notice(f"{error} Looking for the draft.")
        # The list comes from a search index, which may lag. So a draft that is not in it may yet exist.
        for pause in PAUSES:
            if found := find():
                return self._get(found.id)
            self.api.pause(pause)
        raise InconclusiveError(
            "the draft may or may not have been made, so it was not asked for again. "
            "Repeat the command in a few minutes: it takes up the draft if there is one."
        )

    def first_version(self) -> Deposit:
        body = {"metadata": self.citation.zenodo()}
        return self._make(
            self._with_these_records, lambda: Deposit.model_validate(self.api.once("POST", DEPOSITS, body))
        )

    def next_version(self, number: int) -> Deposit:
        old = self._get(number)
        if not old.submitted:
            raise TwiceError(
                f"--new-version-of: {number} is a draft. Give the latest published version's id."
            )

        def find() -> Deposit | None:
            versions = [
                one for one in self._mine() if old.conceptrecid and one.conceptrecid == old.conceptrecid
            ]
            published = [one for one in versions if one.submitted and self._has_these_records(one)]
            return next(iter(published or [one for one in versions if not one.submitted]), None)

        def create() -> Deposit:
            # The reply is the new draft, or the old record with a link to it.
            made = Deposit.model_validate(self.api.once("POST", f"{old.path}/actions/newversion"))
            link = str(made.links.get("latest_draft"))
            return made if made.id != old.id else self._get(link.rstrip("/").rpartition("/")[2])

        return self._make(find, create)

    def describe(self, draft: Deposit) -> None:
        """A PUT replaces the whole draft. The deposit API's form would lose dates, organisations and more."""
        path = f"records/{draft.id}/draft"
        whole = self.api.repeatable("GET", path)
        self.api.repeatable("PUT", path, whole | {"metadata": self.citation.laid_over(whole["metadata"])})

    def upload(self, draft: Deposit, bag: Path) -> None:
        """Each round starts from the draft's list of files, so a lost reply needs no other care."""
        with bag.open("rb") as file:
            md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        for pause in (0.0, *PAUSES, None):
            files = TypeAdapter(list[_File]).validate_python(
                self.api.repeatable("GET", f"{draft.path}/files")
            )
            there = next((one for one in files if one.filename == FILE), None)
            if there and (there.checksum or "").removeprefix("md5:") == md5:
                if others := [one.filename for one in files if one is not there]:
                    notice(plain(f"The draft also holds {some(others)}."))
                return
            if pause is not None:
                self.api.pause(pause)
                with suppress(UnknownOutcomeError):
                    if there:
                        self.api.once("DELETE", f"{draft.path}/files/{there.id}")
                    self.api.once("PUT", f"{draft.links['bucket']}/{FILE}", bag)
        raise InconclusiveError(
            f"draft {draft.id} holds no file with the bag's sum. Do not publish it: repeat the command."
        )


def deposit(api: DepositApi, bag: Path, citation: Citation, new_version_of: int | None) -> Deposit:
    """The draft that now holds the bag, or the published record that already has these records."""
    uploader = _Uploader(api, citation)
    try:
        draft = uploader.next_version(new_version_of) if new_version_of else uploader.first_version()
        if not draft.submitted:
            uploader.describe(draft)
            uploader.upload(draft, bag)
    except (ValidationError, KeyError, TypeError):
        raise InconclusiveError(
            f"{api.site.host} does not answer as Zenodo does. Check --zenodo-url."
        ) from None
    return draft
