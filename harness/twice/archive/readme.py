"""What a bag tells someone who has never seen twice."""

from collections.abc import Mapping

from twice import __version__
from twice.archive.citation import Citation
from twice.archive.sources import NamedSource
from twice.records.read import StoredResults
from twice.report.text import Table, markdown

RECORDS_LICENCE = """\
The records, the tables and the documents in this bag are licensed under the Creative Commons
Attribution 4.0 International licence (CC-BY-4.0): https://creativecommons.org/licenses/by/4.0/legalcode

Any files in own/ belong to their authors. The files in suites/ and frameworks/ are part of twice.
Figures that they quote keep the credit and the licence given with them, and the rest is under this licence:

"""

_GUIDE = """\
## What is here

| path | what |
| --- | --- |
| `results/` | In each folder of results, `manifest.json` and `records/` as they were written. |
| | Beside them, `SUMMARY.md` and `tables/`, derived from those alone. A cell names its record. |
| `DICTIONARY.md`, `schema/` | Every stored field, a reader in plain Python, and JSON Schema. |
| `suites/`, `frameworks/`, `own/` | The cases, adapters and locks that the manifests name. |
| `CITATION.cff`, `zenodo.json`, `LICENSE` | How to cite the records, and the terms of their use. |
| `bag.json` | What `twice verify` needs. |

## Check it, or run it again

`twice verify BAG` checks the sums and derives the tables again. Any BagIt tool checks the sums, and so does
`sha256sum -c manifest-sha256.txt` in the folder above this one.

`twice run -f frameworks/NAME -s suites/NAME --out again` makes runs again, and `twice diff results again`
compares them. Each manifest has the settings to use, the commit of twice, every suite as it ran, and the
version of every package."""


def readme(citation: Citation, parts: Mapping[str, tuple[StoredResults, list[NamedSource]]]) -> str:
    folders = [
        [
            place,
            f"{len(results.records):,} of {len(results.manifest.runs):,}",
            results.manifest.settings.model or "scripted",
            ", ".join(results.manifest.suites),
            f"{results.manifest.twice} {(results.manifest.commit or '')[:12]}".strip(),
        ]
        for place, (results, _) in parts.items()
    ]
    blocks = [
        f"# {markdown(citation.settings.title)}",
        markdown(citation.abstract),
        f"Version {markdown(citation.version)}, packed by twice {__version__}.",
        *(
            f"**{markdown(place)} is not whole. {markdown(results.lack)}**"
            for place, (results, _) in parts.items()
            if results.lack
        ),
        Table("Results", ["folder", "runs", "model", "suites", "twice"], folders).markdown(heading="##"),
        _GUIDE,
        "## Sources",
        "Each suite, adapter and lock was compared with its hash in the manifest when the bag was packed.",
    ]
    for place, (_, named) in parts.items():
        rows = [[source.what, source.sha256[:12], source.state] for source in named]
        blocks.append(Table(place, ["source", "stored hash", "state"], rows).markdown())
    return "\n\n".join(blocks) + "\n"
