from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
import psutil
import pytest
from browser import ask_kernel, at, drag, jupyter_lab, projector, run_all, scroll_to, settle
from playwright.sync_api import expect

from helpers import samples
from helpers.classroom.controls import positions
from helpers.classroom.count_lab import count_lab
from helpers.drawing.sheets import TITLE_HEIGHT

SHOWS = """async ([picture, expected]) => {
    const shown = new Uint8Array(await (await fetch(picture.src)).arrayBuffer());
    return shown.length == expected.length && shown.every((byte, i) => byte == expected[i]);
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as address_and_token:
        yield address_and_token


@pytest.fixture(scope="module")
def page(server, coins):
    with projector() as page:
        page.goto("{}/?token={}".format(*server))
        run_all(page)
        yield page


def wait_until_it_shows(page, picture, lab):
    for _ in range(100):
        if page.evaluate(SHOWS, [picture.element_handle(), list(bytes(lab.picture.value))]):
            return
        page.wait_for_timeout(200)
    pytest.fail("the browser does not show the expected picture")


def test_the_server_wants_its_token(server):
    with pytest.raises(HTTPError, match="403"):
        urlopen(f"{server[0]}/api/contents")


def test_the_server_listens_on_localhost_alone(server):
    port = int(server[0].rsplit(":", 1)[1])
    family = psutil.Process().children(recursive=True)
    assert {
        each.laddr.ip
        for process in family
        for each in process.net_connections()
        if each.laddr.port == port
    } == {"127.0.0.1"}


def test_dragging_a_slider_ends_on_the_picture_for_its_last_value(page, coins):
    output, twin = scroll_to(page, "count_lab(scene"), count_lab(coins.scene, coins.boxes)
    picture = output.locator(".lab-picture")
    wait_until_it_shows(page, picture, twin)
    for index, control in enumerate(twin.controls.values()):
        before, track = picture.get_attribute("src"), output.locator(".noUi-base").nth(index)
        settle(track)
        drag(page, at(track.locator(".noUi-handle"), 0.5, 0.5), at(track, 1.1, 0.5), steps=40)
        expect(picture).not_to_have_attribute("src", before, timeout=20_000)
        control.value = positions(control, 2)[-1]
        wait_until_it_shows(page, picture, twin)


def test_clicking_a_false_find_corrects_the_count_and_undo_restores_it(page):
    output = scroll_to(page, "count_lab(citrus.scene")
    picture, citrus = output.locator(".lab-picture"), samples.load("citrus")
    twin = count_lab(citrus.scene, citrus.boxes)
    before, (x, y) = (
        twin.result.count,
        np.round(np.multiply((600, 200), twin.zoom) + (twin.stride, TITLE_HEIGHT)),
    )
    settle(picture)
    picture.click(
        position={"x": 1, "y": 1}
    )  # on the title: this only activates the cell, which may scroll
    settle(picture)
    source = picture.get_attribute("src")
    picture.click(
        position={
            "x": x * picture.bounding_box()["width"] / picture.evaluate("e => e.naturalWidth"),
            "y": y,
        }
    )
    expect(picture).not_to_have_attribute("src", source, timeout=20_000)
    assert int(ask_kernel(page, "corrected.result.count")) < before
    output.get_by_role("button", name="Undo click").click()
    wait_until_it_shows(page, picture, twin)


def test_clicking_in_the_pca_plot_picks_a_point(server, page):
    other = page.context.new_page()
    other.goto(
        "{}/lab/workspaces/other/tree/notebooks/05_token_spaces.ipynb?token={}".format(*server)
    )
    run_all(other)
    output = scroll_to(other, "space_lab(example")
    picture, point = output.locator(".lab-picture"), output.locator(".widget-readout")
    picture.wait_for()
    before, picked = picture.get_attribute("src"), point.text_content()
    for _ in range(
        5
    ):  # a click that also activates the cell can scroll the page from under the pointer
        settle(picture)
        picture.click(position={"x": 330, "y": 240})
        other.wait_for_timeout(1000)
        if point.text_content() != picked:
            break
    expect(point).not_to_have_text(picked, timeout=20_000)
    expect(picture).not_to_have_attribute("src", before, timeout=20_000)
    other.close()


def test_upload_a_large_file_draw_a_box_and_count(page, coins, tmp_path):
    (tmp_path / "mine.png").write_bytes(coins.photo.read_bytes() + bytes(15 * 2**20))
    output = scroll_to(page, "OwnPhotoLab(")
    board = output.locator("img").first
    with page.expect_file_chooser() as chooser:
        output.get_by_role("button", name="Upload a photo").click()
    chooser.value.set_files(tmp_path / "mine.png")
    expect(board).to_have_js_property("naturalWidth", 507)
    settle(board)
    drag(page, at(board, 21 / 384, 33 / 303), at(board, 68 / 384, 75 / 303))
    output.get_by_role("button", name="Count", exact=True).click()
    expect(output.locator(".lab-picture")).to_be_visible()
    expect(output.locator(".noUi-target:not([disabled])")).to_have_count(2)
    assert ask_kernel(page, "mine.result.count") == "24"


def test_type_a_name_and_count(page):
    output = scroll_to(page, "OwnPhotoLab(")
    output.get_by_role("button", name="Clear boxes").click()
    output.get_by_placeholder("or name the objects").fill("elephants")
    output.get_by_role("button", name="Count", exact=True).click()
    word = output.get_by_label("word")
    expect(word).to_be_enabled()
    assert ask_kernel(page, "mine.result.count") == "0"
    source = output.locator(".lab-picture").get_attribute("src")
    word.fill("Coins")
    word.press("Enter")
    expect(output.locator(".lab-picture")).not_to_have_attribute("src", source)
    assert (
        int(ask_kernel(page, "mine.result.count")) > 15
    )  # the coins, or the citrus if no photo was uploaded
