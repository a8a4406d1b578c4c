import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from hmmx import DataError
from hmmx.io.masks import PALETTE, MaskFiles, colours_in, number_objects, read_codes, write_mask
from hmmx.io.video import ImageFiles
from hmmx.vision.flow import destinations, optical_flow
from hmmx_segmentation.marks import by_frame

TWO = np.zeros((60, 80), np.uint8)
cv2.circle(TWO, (22, 30), 14, 1, -1)
cv2.circle(TWO, (58, 30), 10, 2, -1)
ONE = (TWO == 1).astype(np.uint8)
COLOURS = np.array([(0, 0, 0), (255, 0, 0), (0, 0, 255)], np.uint8)


def read_mask(path):
    return number_objects(read_codes(path))


def paletted(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.array(colours, np.uint8).tobytes())
    return image


def with_void(mask):
    return np.where(np.arange(80) == 0, 255, mask).astype(np.uint8)


NOISE = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
EXACT = {
    "binary": (ONE * 255, ONE),
    "black on white": (255 - ONE * 255, ONE),
    "translucent": (np.dstack([COLOURS[TWO], (TWO > 0) * np.uint8(90)]), TWO),
    "one bit": (ONE > 0, ONE),
    "white in RGB": (np.dstack([ONE * 255] * 3), ONE),
    "grey and alpha": (np.dstack([ONE * 255, np.full_like(ONE, 255)]), ONE),
    "sixteen bits": (ONE.astype(np.uint16) * 65535, ONE),
    "black on a clear layer": (np.dstack([ONE * 0] * 3 + [ONE * 255]), ONE),
    "cut-out": (np.dstack([NOISE, ONE * 255]), ONE),
    "optimised palette": (paletted(1 - ONE, [(255, 255, 255), (0, 0, 0)]), ONE),
    "index": (TWO * 3, TWO * 3),
    "index in RGB": (np.dstack([TWO] * 3), TWO),
    "index with void": (with_void(TWO), TWO),
    "palette with void": (paletted(with_void(TWO * 2), PALETTE), TWO * 2),
    "DAVIS colours": (PALETTE[TWO], TWO),
    "colours": (COLOURS[TWO], TWO),
    "two close reds": (np.array([(0, 0, 0), (255, 0, 0), (235, 0, 0)], np.uint8)[TWO], TWO),
    "colours on white": (np.where(TWO[..., None], COLOURS[TWO], np.uint8(255)), TWO),
    "colours on a clear layer": (np.dstack([COLOURS[TWO], (TWO > 0) * np.uint8(255)]), TWO),
}


@pytest.mark.parametrize("kind", EXACT)
def test_masks_as_people_save_them(kind, tmp_path):
    image, expected = EXACT[kind]
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(tmp_path / "m.png")
    assert_array_equal(read_mask(tmp_path / "m.png"), expected)


@pytest.mark.parametrize("name", ["soft.png", "lossy.jpg"])
@pytest.mark.parametrize(("image", "expected"), [(ONE * 255, ONE), (COLOURS[TWO], TWO)])
def test_soft_edges_and_compression_make_no_objects(name, image, expected, tmp_path):
    soft = cv2.GaussianBlur(image, (0, 0), 1) if name == "soft.png" else image
    Image.fromarray(soft).save(tmp_path / name)
    mask = read_mask(tmp_path / name)
    assert mask.max() == expected.max()
    assert (mask == expected).mean() > 0.99


def test_a_colour_keeps_its_number_where_another_is_absent(tmp_path):
    paths = {0: tmp_path / "0.png", 1: tmp_path / "1.png"}
    Image.fromarray(COLOURS[TWO]).save(paths[0])
    Image.fromarray(COLOURS[TWO * (TWO == 2)].clip(0, 253)).save(paths[1])
    assert_array_equal(MaskFiles(paths, colours_in([read_codes(paths[0])]))[1], TWO * (TWO == 2))


def test_written_masks_hold_their_indices(tmp_path):
    write_mask(TWO * 100, tmp_path / "m.png")
    assert_array_equal(np.asarray(Image.open(tmp_path / "m.png")), TWO * 100)
    assert_array_equal(read_mask(tmp_path / "m.png"), TWO * 100)


def test_what_is_no_mask_is_named(tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "photo.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "photo.png").read_bytes()[:500])
    with pytest.raises(DataError, match="photo.png looks like a photograph"):
        read_mask(tmp_path / "photo.png")
    with pytest.raises(DataError, match="cut.png is damaged"):
        read_mask(tmp_path / "cut.png")


def test_flow_finds_a_shift():
    source = cv2.resize(NOISE[:20, :20], (120, 120), interpolation=cv2.INTER_CUBIC)
    target = np.roll(source, (2, -3), axis=(0, 1))
    flow = optical_flow(source, target)
    assert np.median(flow, axis=(0, 1)) == pytest.approx([-3, 2], abs=0.1)
    assert destinations(flow)[50, 70] == pytest.approx([67, 52], abs=0.3)
    assert optical_flow(source[:3], target[:3], finest=2).shape == (3, 120, 2)


def test_a_lone_mask_goes_to_the_frame_that_it_is_named_after(tmp_path):
    frames = ImageFiles([tmp_path / f"frame_{t}.png" for t in range(9)])
    (mask := tmp_path / "frame_5_mask.png").touch()
    assert by_frame(mask, frames) == {5: mask}
