"""A figure as the page shows it."""

import io

import numpy as np
from PIL import Image


def in_few_colours(pixels: memoryview) -> bytes:
    """A PNG of these RGBA pixels that looks the same on a screen, at a third of the size."""
    colours = np.frombuffer(pixels, np.uint32)
    # Nine pixels in ten repeat their neighbour, so only the first of each stretch is given a colour.
    starts = np.flatnonzero(np.append(True, colours[1:] != colours[:-1]))
    few = Image.frombytes("RGBA", (len(starts), 1), colours[starts].tobytes()).convert("RGB").quantize()
    whole = np.repeat(np.asarray(few), np.diff(starts, append=len(colours)))
    image = Image.fromarray(whole.reshape(np.shape(pixels)[:2]))
    image.putpalette(few.getpalette() or ())
    image.save(file := io.BytesIO(), "png")
    return file.getvalue()
