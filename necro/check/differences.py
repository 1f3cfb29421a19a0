"""Finds how the files here differ from those that a receipt covers."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from .. import limits
from ..contracts import changes
from ..contracts.changes import Change, ChangeKind
from ..contracts.lock import Lock
from ..contracts.results import Topic
from ..errors import OutOfTime, Refusal
from ..integrity.clone_differences import CloneDifferences
from ..integrity.incomplete import NotCheckedOut
from ..receipt import folders, store
from ..receipt.commits import CommittedFiles
from ..receipt.folders import OTHER_CREDENTIALS, OTHER_SUBMODULES, ROOT, Files, LfDigests
from ..receipt.format import Receipt, select_covered_files
from ..state.project import Project
from ..system.deadline import Deadline
from ..tree import digest, git, git_forms
from ..tree.commit import CommitTree
from ..tree.credentials import is_credential
from ..tree.snapshot import Snapshot


@dataclass(frozen=True)
class FilesHere:
    """The project as it stands. What is costly to learn of it is kept for the next receipt."""

    project: Project
    snapshot: Snapshot
    deadline: Deadline
    # The files that a sparse checkout leaves out, each with the digests that HEAD's may have.
    left_out: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Receipts that follow one another mostly share their keys. Only the latest entry is kept.
    _splits: dict[object, tuple[Files, dict[str, Files], str]] = field(default_factory=dict)

    def split(self, lock: Lock, receipt: Receipt) -> tuple[Files, dict[str, Files], str]:
        """Return the files here that stand alone, those behind each key, and their `exact`."""
        layout = (lock.hash, tuple(receipt.files), receipt.written, receipt.written_like)
        if layout not in self._splits:
            digests = {path: forms[0] for path, forms in self.left_out.items()}
            alone, groups = self.split_listing({**self.snapshot.digests, **digests}, lock, receipt)
            self._splits.clear()
            self._splits[layout] = alone, groups, folders.digest_groups(groups)
        return self._splits[layout]

    def split_listing(
        self, digests: Files, lock: Lock, receipt: Receipt
    ) -> tuple[Files, dict[str, Files]]:
        files = select_covered_files(lock, digests, receipt.written, receipt.written_like)
        return folders.split_files(files, receipt.files, self.submodules)

    @cached_property
    def lf_digests(self) -> LfDigests:
        known = {forms[0]: forms[:2][-1] for forms in self.left_out.values()}
        return LfDigests(self.project.root, self.deadline, known)

    @cached_property
    def with_left_out(self) -> "FilesHere | None":
        """For a sparse checkout, the project with HEAD's version of each file that is not here."""
        root = self.project.root
        absent = set(self.snapshot.listing.paths).difference(self.snapshot.digests)
        paths = git_forms.list_outside_sparse_checkout(root, absent, self.deadline)
        if not paths:
            return None
        tree = CommitTree(root, "HEAD", self.deadline)
        return FilesHere(self.project, self.snapshot, self.deadline, _digest_committed(tree, paths))

    @cached_property
    def committed(self) -> CommittedFiles:
        seconds = min(limits.RECALL_SECONDS, self.deadline.remaining / 2)
        return CommittedFiles(self.project.root, Deadline.after(seconds))

    @cached_property
    def submodules(self) -> list[str]:
        return folders.list_submodules(self.snapshot)

    @cached_property
    def absent_submodules(self) -> list[str]:
        root = self.project.root
        paths = git.list_absent_submodules(root, self.deadline)
        return [p for p in paths if not (root / p).is_dir() or not any((root / p).iterdir())]

    @cached_property
    def _crlf_paths(self) -> set[str]:
        return git.list_checked_out_with_crlf(self.project.root, self.deadline)

    def guess_other_line_endings(self, files: Files) -> Files:
        """Return the digests, had git checked the files out with the other line endings."""
        # If git gave any file here CRLF, undo that. Otherwise the receipt's checkout may have CRLF.
        if converted := self._crlf_paths.intersection(files):
            return {**files, **self.lf_digests.convert({path: files[path] for path in converted})}
        hasher = digest.FileHasher(self.project.root, self.deadline)
        variants = {path: hasher.digest_with_other_line_endings(path) for path in files}
        return {path: (files[path], *variants[path])[-1] for path in files}


@dataclass(frozen=True)
class ReceiptComparison:
    """Compares one receipt's files with those that are here."""

    name: str
    receipt: Receipt
    lock: Lock
    here: FilesHere
    clone_differences: CloneDifferences  # collects the differences that are tolerated
    searches_history: bool = True  # to name the files that differ in a folder
    pointers: set[str] = field(default_factory=set)  # collects those that name the right content

    def find_changes(self) -> Iterator[Change]:
        """Compare the single files, and then the folders that the receipt holds as one digest."""
        recorded = self.receipt.files
        alone, groups, exact = self.here.split(self.lock, self.receipt)
        expected = {path: recorded[path] for path in recorded if path not in groups}
        yield from self._compare_one_by_one(expected, alone)
        if exact == self.receipt.exact:
            return  # which spares reading the files again for their line endings
        all_match = True
        for key in sorted(groups):
            present = groups[key]
            if self.receipt.format > 1:
                present = self.here.lf_digests.convert(present)
            if folders.digest_files(present) != recorded[key]:
                all_match = False
                yield from self._compare_folder(key, present)
        if self.receipt.exact and all_match:
            self.clone_differences.tolerated["some files"] = Topic.LINE_ENDINGS

    @property
    def not_checked_out(self) -> NotCheckedOut:
        """The files that were compared though their content is not here."""
        return NotCheckedOut(self.pointers, self.here.left_out.keys())

    def _group(self, digests: Files) -> dict[str, Files]:
        return self.here.split_listing(digests, self.lock, self.receipt)[1]

    def _compare_one_by_one(self, expected: Files, present: Files) -> Iterator[Change]:
        for path, kind in changes.compare_mappings(expected, present):
            change = Change(path, kind)
            if expected.get(path) in self.here.left_out.get(path, ()):
                continue
            if self.clone_differences.tolerates(change, expected):
                continue
            if kind is ChangeKind.CHANGED and self._tolerate_pointer(path, expected[path]):
                continue
            if not self._tolerate_absent_submodule(path):
                yield change

    def _tolerate_pointer(self, path: str, expected_digest: str) -> bool:
        if git_forms.read_pointer(self.here.project.root, path) == expected_digest:
            self.pointers.add(path)
        return path in self.pointers

    def _compare_folder(self, key: str, present: Files) -> Iterator[Change]:
        """Name the files that differ behind a key, or failing that the folder."""
        if not present and self._tolerate_absence(key):
            return
        if (expected := self._recall_files_of(key)) is not None:
            yield from self._compare_one_by_one(expected, present)
        elif self.receipt.format == 1 and self._has_other_line_endings(key, present):
            self.clone_differences.tolerated[key] = Topic.LINE_ENDINGS
        else:
            yield Change(_name_folder(key), ChangeKind.CHANGED)

    def _recall_files_of(self, key: str) -> Files | None:
        """Return the files that were behind a key, if this machine or a commit still has them."""
        if self._is_recorded(key, kept := self._kept_groups[key]):
            return kept
        # An honest clone's credential files may differ, so for those the answer decides.
        if self.receipt.format > 1 and (self.searches_history or key == OTHER_CREDENTIALS):
            receipt_path = f"{store.FOLDER}/{self.name}.json"
            with suppress(OutOfTime):  # the folder's name will have to do
                for files in self.here.committed.list_versions(_name_folder(key), receipt_path):
                    if self._is_recorded(key, committed := self._group(files)[key]):
                        return committed
        return None

    @cached_property
    def _kept_groups(self) -> dict[str, Files]:
        return self._group(store.load_listing(self.here.project, self.name))

    def _is_recorded(self, key: str, files: Files) -> bool:
        return folders.digest_files(files) == self.receipt.files[key]

    def _has_other_line_endings(self, key: str, present: Files) -> bool:
        return self._is_recorded(key, self.here.guess_other_line_endings(present))

    def _tolerate_absence(self, key: str) -> bool:
        """Tell whether a clone may lack all the files behind a key, and if so note that."""
        if key == OTHER_CREDENTIALS:
            absent = ["some credential files"]
        elif key == OTHER_SUBMODULES:
            absent = self.here.absent_submodules
        else:
            return self._tolerate_absent_submodule(key)
        self.clone_differences.tolerated.update(dict.fromkeys(absent, Topic.ABSENT_HERE))
        return bool(absent)

    def _tolerate_absent_submodule(self, path: str) -> bool:
        """Tell whether the path is in a submodule that is not checked out, and if so note that."""
        for submodule in self.here.absent_submodules:
            if path.startswith(f"{submodule}/"):
                self.clone_differences.tolerated[submodule] = Topic.ABSENT_HERE
                return True
        return False


def _digest_committed(tree: CommitTree, paths: set[str]) -> dict[str, tuple[str, ...]]:
    digests: dict[str, tuple[str, ...]] = {
        path: (f"{digest.SIZE}{tree.entries[path].size}",)
        for path in filter(is_credential, paths & tree.entries.keys())
    }
    try:
        for path, data in tree.read(paths):
            if tree.entries[path].is_link:
                digests[path] = (digest.LINK + digest.hash_bytes(data),)
            elif pointer := git_forms.LFS_POINTER.fullmatch(data):
                digests[path] = (pointer[1].decode(),)
            else:
                digests[path] = digest.hash_with_each_line_ending(data)
    except Refusal as error:  # a partial clone has yet to fetch them
        raise Refusal(NotCheckedOut(sparse=paths).describe()[0]) from error
    return digests


def _name_folder(key: str) -> str:
    return ROOT if key in (OTHER_CREDENTIALS, OTHER_SUBMODULES) else key
