"""WAV files as waveforms."""

import struct
import unittest

import numpy as np
from support import CommandTest

WAVE = np.float32([[0.5, -0.25], [-1, 0], [0.125, 0.75]])


def wav(samples, bits, channels=2, encoding=1, extensible=False):
    head = struct.pack("<HHIIHH", 0xFFFE if extensible else encoding, channels, 8000, 0, channels * bits // 8, bits)
    head += struct.pack("<HHIH14x", 22, bits, 0, encoding) if extensible else b""
    chunks = b"".join(
        name + struct.pack("<I", len(data)) + data for name, data in [(b"fmt ", head), (b"data", samples)]
    )
    return b"RIFF" + struct.pack("<I", 4 + len(chunks)) + b"WAVE" + chunks


def pcm(bits):
    return b"".join(
        int(float(value) * 2 ** (bits - 1)).to_bytes(bits // 8, "little", signed=True) for value in WAVE.flat
    )


FILES = [
    wav(np.uint8(WAVE * 128 + 128).tobytes(), 8),
    *(wav(pcm(bits), bits) for bits in (16, 24, 32)),
    wav(pcm(24), 24, extensible=True),
    wav(WAVE.tobytes(), 32, encoding=3),
    wav(WAVE.astype("f8").tobytes(), 64, encoding=3),
]


class Sound(CommandTest):
    def fed(self, shape, content=FILES[1]):
        self.write_identity(shape)
        self.write("s.wav", content)
        return self.results("same.pbtxt", "s.wav")["y"]

    def test_every_depth_gives_the_same_waveform(self):
        for content in FILES:
            np.testing.assert_array_equal(self.fed([-1, -1, 2], content), WAVE[None])

    def test_the_input_decides_the_shape(self):
        mono = WAVE.mean(1)
        for shape, expected in [([-1], mono), ([-1, 2], WAVE), ([-1, -1], mono[None]), ([3, 1], mono[:, None])]:
            np.testing.assert_array_equal(self.fed(shape), expected, strict=True)

    def test_a_short_file_is_padded_with_a_warning_and_a_long_one_refused(self):
        self.fed([-1])
        self.write_identity([-1, 10])
        done = self.thaw("run", "same.pbtxt", "s.wav", "--save", "out.npz")
        self.assertIn("silence", done.stderr)
        np.testing.assert_array_equal(np.load(self.folder / "out.npz")["y"], [[*WAVE.mean(1), *[0] * 7]])
        self.write_identity([2])
        self.assert_refused(["run", "same.pbtxt", "s.wav"], "3 samples at 8000 Hz")

    def test_other_sound_is_named(self):
        self.write_identity([-1])
        for content, name in [(wav(bytes(6), 8, encoding=7), "compressed"), (b"ID3\4\0", "MP3"), (b"fLaC\0", "FLAC")]:
            self.write("s.wav", content)
            self.assert_refused(["run", "same.pbtxt", "s.wav"], name)


if __name__ == "__main__":
    unittest.main()
