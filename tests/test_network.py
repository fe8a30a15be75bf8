"""The tuned path against the stock library, on real weights."""

import huggingface_hub
import numpy as np
import pytest
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from segment_anything import SamPredictor, sam_model_registry
from torch.utils._python_dispatch import TorchDispatchMode

import helpers
from helpers.networks import devices
from helpers.sam import masks, network, weights
from helpers.sam.decoder import Decoder
from helpers.sam.encoder import encode
from helpers.sam.models import resolve_model


@pytest.fixture(scope="module")
def sam():
    return weights.load_sam("facebook/sam-vit-base").to(devices.pick_device())


@pytest.fixture(scope="module")
def stock(sam, coins):
    predictor = SamPredictor(sam)
    predictor.set_image(np.array(coins.scene.photo))
    return predictor


def test_encoder_equals_stock(sam, stock, coins):
    pixels = sam.preprocess(
        torch.tensor(coins.scene.pixels, device=sam.device).permute(2, 0, 1)[None]
    )
    tuned = encode(sam.image_encoder, pixels)
    torch.testing.assert_close(
        tuned, stock.features[0].permute(1, 2, 0), atol=1e-4 if tuned.is_cpu else 2e-3, rtol=0
    )


def test_a_scene_holds_the_stock_embedding_at_the_default_precision(stock, coins):
    expected = stock.features[0].permute(1, 2, 0).cpu().numpy()
    assert np.std(coins.scene.padded_embedding - expected) < 0.01 * np.std(expected)


@pytest.mark.parametrize("kind", ["points", "boxes"])
def test_decoder_equals_stock(sam, stock, kind):
    corners = (
        (torch.rand(6, 2, 2, generator=torch.Generator().manual_seed(0)) * 800)
        .sort(1)
        .values.to(sam.device)
    )
    points = corners[:, :1], torch.ones(6, 1, device=sam.device)
    sparse, dense = sam.prompt_encoder(
        *((points, None) if kind == "points" else (None, corners.flatten(1))), None
    )
    seen = []
    with sam.mask_decoder.transformer.register_forward_hook(
        lambda _, __, output: seen.append(output[0])
    ):
        logits, quality = sam.mask_decoder.predict_masks(
            stock.features, sam.prompt_encoder.get_dense_pe(), sparse, dense
        )

    tuned = Decoder(sam, stock.features[0].permute(1, 2, 0), torch.float32)(
        sparse, rows=51, columns=60
    )
    for actual, expected in zip(
        tuned, [seen[0][:, :5], quality, logits[..., :204, :240]], strict=True
    ):
        torch.testing.assert_close(
            actual, expected, atol=1e-3 * expected.abs().max().item(), rtol=0
        )


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_records_describe_the_masks_of_the_stock_predictor(
    stock, coins, encoded_cache, monkeypatch, precision
):
    monkeypatch.setenv("HELPERS_PRECISION", precision)
    scene = helpers.Scene(coins.photo)
    box, point = np.array([246, 95, 297, 145]), np.array([[45, 54]])
    decoded = scene.decode(np.array([box, np.tile(point[0], 2)]) * np.tile(scene.scale, 2))
    answers = [stock.predict(box=box), stock.predict(point, np.ones(1))]
    for record, (_, quality, logits) in zip(decoded, answers, strict=True):
        np.testing.assert_allclose(record.quality[1:], quality, atol=0.03)
        ours, theirs = masks.unpack(record.masks[1:]), logits[:, : scene.mask_shape[0]] > 0
        overlap = (ours & theirs).sum((1, 2)) / (ours | theirs).sum((1, 2))
        assert overlap[2] > 0.98  # the coin
        # Unsure masks have many logits near 0.
        assert overlap.min() > (0.95 if precision == "float32" else 0.8)
        rows, columns = np.nonzero(ours[2])
        assert record.area[3] == len(rows)
        assert record.box[3].tolist() == [
            columns.min(),
            rows.min(),
            columns.max() + 1,
            rows.max() + 1,
        ]
        np.testing.assert_allclose(
            record.centre[3], [columns.mean() + 0.5, rows.mean() + 0.5], atol=0.01
        )
        np.testing.assert_allclose(
            record.pooled[3], scene.embedding[rows // 4, columns // 4].mean(0), atol=0.003
        )


def test_no_float64_tensor_is_made_since_apple_gpus_have_none(sam, coins):
    dtypes = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            output = function(*args, **kwargs or {})
            dtypes.add(getattr(output, "dtype", None))
            return output

    scene = coins.scene
    with Watch():
        decoder = network.PromptDecoder(
            sam, torch.float32, scene.padded_embedding, scene.grid, scene.mask_shape
        )
        decoder(np.array([[10.0, 10, 10, 10], [5, 5, 50, 50]]), lambda _: None)
    assert torch.float32 in dtypes
    assert torch.float64 not in dtypes


def test_an_official_checkpoint_loads_and_has_its_own_cache_key(sam, coins, tmp_path):
    path = tmp_path / "any name.pth"
    torch.save(sam.state_dict(), path)
    official, ours = sam_model_registry["vit_b"](path), weights.load_sam(str(path))
    for name in ("pixel_mean", "pixel_std"):
        assert torch.equal(getattr(official, name), getattr(ours, name))
    torch.testing.assert_close(ours.state_dict(), official.state_dict())
    assert helpers.Scene(coins.photo, path).key != coins.scene.key


def test_a_checkpoint_that_holds_code_is_refused_unrun(tmp_path, trap):
    torch.save({"weights": trap}, tmp_path / "sam.pth")
    with pytest.raises(ValueError, match="not an official SAM checkpoint"):
        weights.load_sam(str(tmp_path / "sam.pth"))
    assert not trap.path.exists()


def test_models_by_name():
    assert (
        resolve_model("huge")[0]
        == resolve_model("facebook/sam-vit-huge")[0]
        == "facebook/sam-vit-huge"
    )
    with pytest.raises(ValueError, match="model='tiny'.*'base', 'large', 'huge'"):
        resolve_model("tiny")


def test_no_network_and_no_weights_gives_one_message(monkeypatch):
    def offline(*_, **__):
        raise LocalEntryNotFoundError("offline")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(ConnectionError, match=r"sam-vit-base \(375 MB\).*local copy"):
        weights.load_sam("facebook/sam-vit-base")


@pytest.mark.parametrize(
    ("variable", "value"),
    [("HELPERS_DEVICE", "abacus"), ("HELPERS_DEVICE", "cuda:99"), ("HELPERS_PRECISION", "8")],
)
def test_a_bad_variable_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ValueError, match=variable):
        network.load(*resolve_model())
