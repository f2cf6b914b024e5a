"""`nextclose doctor`"""

from nextclose.app.cli import console


def doctor() -> int:
    """Try each provider's routes from this machine, and say what works and where they disagree."""
    from nextclose.sources.providers.checkup import STOCK, check_up

    with console.open_workspace() as workspace, console.working("Asking the providers"):
        found = check_up(workspace.markets, workspace.clock())
    console.print_table(
        {"route": each.name, "": "works" if each.works else "FAILS", "found": each.found} for each in found.routes
    )
    print(f"\nThe closes of {STOCK}. Naver's daily close may be the after-market's, and has no vote.")
    names = list(dict.fromkeys(name for closes in found.closes.values() for name in closes))
    rows = [
        {"day": str(day), **{name: closes.get(name) for name in names}, "Naver's daily": found.after_market.get(day)}
        for day, closes in found.closes.items()
    ]
    console.print_table(rows, decimals=0)
    failing = [each.name for each in found.routes if not each.works]
    if not names:
        print("\nNo provider gives the official KRX close, so Korean forecasts will be stale or refused.")
    elif found.disputed:
        days = ", ".join(map(str, found.disputed))
        print(f"\nThe providers disagree on {days}. The majority decides, and without one a day is late.")
    else:
        print(f"\nThe official KRX close comes from {' and '.join(names)}.")
    print(f"{len(failing)} of {len(found.routes)} routes fail." if failing else "Every route works.")
    return int(bool(failing or found.disputed))
