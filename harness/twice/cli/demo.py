"""`twice demo`."""

CASE = "after-tool-500"


def command() -> None:
    """See a refund paid three times, why, and the fix. It needs no key and no set-up."""
    import sys
    import tempfile
    from pathlib import Path

    from twice.checker import demo_agent
    from twice.checker.advice import why_not_clean
    from twice.checker.agent import Agent
    from twice.checker.checker import check
    from twice.errors import InconclusiveError
    from twice.judge.verdict import judge_all
    from twice.records.read import read_results
    from twice.report.explain import explanation
    from twice.report.layouts import all_tables
    from twice.spec.config import Config, Service

    def show(story: str, *flags: str, explained: bool = False) -> None:
        print(f"{story}\n", flush=True)
        config = Config.model_validate({"service": [Service(variable="PAYMENTS_URL")]})
        agent = Agent((sys.executable, "-P", demo_agent.__file__, *flags), config)
        with tempfile.TemporaryDirectory(prefix="twice-") as folder:
            results = read_results(check(agent, [CASE], Path(folder)))
        runs = judge_all(results)
        if not runs[0].measured:
            raise InconclusiveError(why_not_clean(agent, runs[0]))
        print(f"{all_tables(results.manifest, runs)[0].terminal()}\n", flush=True)
        if explained:
            print(f"2. `twice explain` shows why.\n\n{explanation(results, runs[-1])}\n")

    show(
        "1. An agent refunds an order, in a job that is tried three times. The model fails after the refund.",
        explained=True,
    )
    show("3. The same agent, with an Idempotency-Key made from the order.", "--key")
    print(f"Its code: {demo_agent.__file__}")
    print("Now your own: twice check --service VAR -- COMMAND")
