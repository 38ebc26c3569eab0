"""The order of a frame's steps."""

from enum import IntEnum


class Order(IntEnum):
    WARP = 1  # each eye and the mouth, to its shape
    FUSE = 2  # with a matched view's detail
    COMPOSE = 3  # into the face
    PRESENT = 4  # in the picture that the stream asked for
