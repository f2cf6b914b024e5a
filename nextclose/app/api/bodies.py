"""A request's body: bounded in size and in time, and its work dropped if the client goes away."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nextclose.errors import RequestTimeoutError, TooLargeError

STALL_SECONDS = 10.0
_SLOWEST_BYTES_A_SECOND = 20_000
CLIENT_GONE = 499  # nginx's status for it, which only the log and the metrics see


async def serve_with_body(app: ASGIApp, scope: Scope, receive: Receive, send: Send, declared: int, most: int) -> None:
    too_large = TooLargeError(
        f"The request's body is over {most:,} bytes: send less at a time.", most=most, unit="bytes"
    )
    if declared > most:
        raise too_large
    loop, work = asyncio.get_running_loop(), asyncio.timeout(None)
    started, received = loop.time(), 0
    watching: asyncio.Task[None] | None = None

    async def drop_the_work_on_disconnect() -> None:
        await receive()  # after the body, nothing else can come
        work.reschedule(loop.time())

    async def bounded() -> Message:
        nonlocal received, watching
        due = min(loop.time(), started + received / _SLOWEST_BYTES_A_SECOND) + STALL_SECONDS
        try:
            async with asyncio.timeout_at(due):
                message = await receive()
        except TimeoutError as error:
            raise RequestTimeoutError("The request's body stalled, or came too slowly: send it again.") from error
        received += len(message.get("body", b""))
        if received > most:
            raise too_large
        if not message.get("more_body"):
            watching = watching or loop.create_task(drop_the_work_on_disconnect())
        return message

    async def answering(message: Message) -> None:
        if watching:
            watching.cancel()
        await send(message)

    try:
        async with work:
            await app(scope, bounded, answering)
    except TimeoutError:
        if not work.expired():
            raise
        await send({"type": "http.response.start", "status": CLIENT_GONE, "headers": []})
        await send({"type": "http.response.body"})
    finally:
        if watching:
            watching.cancel()
