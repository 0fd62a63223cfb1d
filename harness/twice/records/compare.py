"""Whether the runs under two manifests may share a folder."""

from twice.records.manifest import Manifest, Settings, SubjectEntry


def _subject_difference(a: SubjectEntry, b: SubjectEntry) -> str | None:
    for lock in a.environments.keys() & b.environments.keys():
        ours, theirs = a.environments[lock], b.environments[lock]
        # One lock may install other helper packages on another system.
        for name in sorted(ours.packages.keys() & theirs.packages.keys()):
            if ours.packages[name] != theirs.packages[name]:
                return f"has {name} {ours.packages[name]} in one and {theirs.packages[name]} in the other"
        if ours.lock_sha256 != theirs.lock_sha256:
            return "has another lock"
    if a.drift != b.drift:
        return "has other packages laid over its pins"
    return "has another adapter" if a.adapter_sha256 != b.adapter_sha256 else None


def difference(a: Manifest, b: Manifest) -> str | None:
    """The first conflict in settings, cases or pins, in words."""
    for name in Settings.model_fields:
        ours, theirs = getattr(a.settings, name), getattr(b.settings, name)
        if ours != theirs:
            return f"{name} is {ours!r:.40} in one and {theirs!r:.40} in the other"
    if a.search or b.search:
        same = a.search and b.search and (a.search.asked, a.search.of) == (b.search.asked, b.search.of)
        return None if same else "the checks have other commands, flags or settings"
    for name in sorted(a.suites.keys() & b.suites.keys()):
        if a.suites[name].sha256 != b.suites[name].sha256:
            return f"the suite {name} has other cases or criteria"
    for name in sorted(a.subjects.keys() & b.subjects.keys()):
        if found := _subject_difference(a.subjects[name], b.subjects[name]):
            return f"{name} {found}"
    return None
