"""`twice doctor`."""

import typer


def command() -> None:
    """Say what twice finds on this machine, and what is missing. It builds and fetches nothing."""
    from twice.errors import Exit
    from twice.runtime.checkup import checkup

    findings = checkup()
    width = max(len(finding.topic) for finding in findings)
    for finding in findings:
        print(f"{finding.state:<8}{finding.topic:<{width}}  {finding.detail}")
    if any(finding.state == "broken" for finding in findings):
        raise typer.Exit(Exit.INCONCLUSIVE)
