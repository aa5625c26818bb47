"""A server, its clients and some subprocesses on one event loop."""
import asyncio


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    writer.write(await reader.readline() * 2000)
    await writer.drain()
    writer.close()


async def ask(port: int, number: int) -> int:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"request %d\n" % number)
    reply = await reader.read()
    writer.close()
    child = await asyncio.create_subprocess_exec("seq", str(len(reply)), stdout=asyncio.subprocess.PIPE)
    return len((await child.communicate())[0])


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    port = server.sockets[0].getsockname()[1]
    print(await asyncio.gather(*(ask(port, number) for number in range(5))))


asyncio.run(main())
