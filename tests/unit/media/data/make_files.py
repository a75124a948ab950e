"""Write the files that the media tests read, with Pillow as the independent writer."""

from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).parent

# Red is 8 * x, green is 16 * y and blue is 100.
y, x = np.mgrid[:13, :21]
ramp = Image.fromarray(np.dstack([8 * x, 16 * y, 100 + 0 * x]).astype("u1"))
ramp.save(HERE / "ramp.bmp")
ramp.save(HERE / "ramp.jpg", quality=98, subsampling=0)
ramp.save(HERE / "progressive.jpg", quality=98, subsampling=0, progressive=True)
ramp.convert("CMYK").save(HERE / "cmyk.jpg", quality=98)
Image.fromarray(np.array([[0x1234, 0xFF00]], "u2")).save(HERE / "deep.png")
indexed = Image.new("P", (2, 1))
indexed.putpalette([1, 2, 3, 4, 5, 6])
indexed.putdata([0, 1])
indexed.save(HERE / "palette.png", transparency=0)
indexed.save(HERE / "palette.gif", transparency=0, optimize=False)
ramp.save(HERE / "ramp.webp", lossless=True)
exif = Image.Exif()
exif[0x0112] = 6  # To be turned clockwise.
ramp.rotate(90, expand=True).save(HERE / "turned.webp", lossless=True, exif=exif)
# Pillow interlaces a still picture of this size, whose grey is 3 * y + x.
y, x = np.mgrid[:19, :17]
grey = Image.fromarray((3 * y + x).astype("u1"))
grey.save(HERE / "interlaced.gif")
grey.save(HERE / "film.gif", save_all=True, append_images=[grey.point(lambda level: 200 if level == 4 else level)])
