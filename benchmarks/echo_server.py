"""The least that a grpc.aio server can do for a stream: answer each frame with one fixed face. Prints its port.

The face is a JPEG file on standard input. With `--codecs`, each frame's patches are decoded and the face encoded anew.
"""

import sys

import grpc
import uvloop

from unvisor.api.calls import SERVICE
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.media.codecs import decode_patch, decode_picture, encode_jpeg

_MAX_PIXELS = 1 << 20


async def serve(face: bytes, codecs: bool) -> None:
    pixels = decode_picture(face, _MAX_PIXELS)

    async def restore(_: object, context: grpc.aio.ServicerContext) -> None:
        await context.read()
        await context.write(pb.RestoreResponse(started=pb.Started(stream_id="echo")).SerializeToString())
        while (request := await context.read()) is not grpc.aio.EOF:
            frame = pb.RestoreRequest.FromString(request).frame
            for image in frame.images if codecs else ():
                decode_patch(image.data, _MAX_PIXELS)
            answer = pb.Answer(capture_time_us=frame.capture_time_us, image=encode_jpeg(pixels) if codecs else face)
            await context.write(pb.RestoreResponse(answer=answer).SerializeToString())

    server, handlers = grpc.aio.server(), {"Restore": grpc.stream_stream_rpc_method_handler(restore)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(serve(sys.stdin.buffer.read(), "--codecs" in sys.argv))
