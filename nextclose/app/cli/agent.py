"""`nextclose mcp`"""

from nextclose.app.cli import console


def mcp() -> None:
    """Answer an assistant through the Model Context Protocol, over standard input and output."""
    import asyncio

    from nextclose.app import logs
    from nextclose.app.agent.server import serve_standard_input

    logs.configure()
    with console.open_workspace() as workspace:
        asyncio.run(serve_standard_input(workspace))
