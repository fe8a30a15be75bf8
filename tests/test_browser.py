import csv
import json
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
import psutil
import pytest
from browser import ask_kernel, at, drag, jupyter_lab, projector, run_all, scroll_to, settle
from PIL import Image
from playwright.sync_api import expect

from helpers import labs, samples
from helpers.classroom.controls import positions
from helpers.drawing.sheets import TITLE_HEIGHT

SHOWS = """async ([picture, expected]) => {
    const shown = new Uint8Array(await (await fetch(picture.src)).arrayBuffer());
    return shown.length == expected.length && shown.every((byte, i) => byte == expected[i]);
}"""
LEMON, GRAPEFRUIT, GAP = (600, 200), (330, 480), (746, 183)
FIRST_COIN, LAST_COIN = (45, 54), (358, 268)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def server(folder):
    with jupyter_lab(folder) as address_and_token:
        yield address_and_token


@pytest.fixture(scope="module")
def page(server, coins):
    with projector() as page:
        page.goto("{}/?token={}".format(*server))
        run_all(page)
        yield page


@pytest.fixture
def counted(page, coins, tmp_path):
    """The last lab, with the coins uploaded and counted from one box."""
    (tmp_path / "mine.png").write_bytes(coins.photo.read_bytes() + bytes(15 * 2**20))
    output = scroll_to(page, "OwnPhotoLab(")
    upload(output, tmp_path / "mine.png")
    board = output.locator(".lab-board")
    settle(board)
    drag(page, at(board, 21 / 384, 33 / 303), at(board, 68 / 384, 75 / 303))
    press(output, "Count")
    expect(output.locator(".noUi-target:not([disabled])")).to_have_count(2)
    return output


def press(output, name):
    output.get_by_role("button", name=name, exact=True).click()


def upload(output, path):
    with output.page.expect_file_chooser() as chooser:
        press(output, "Upload a photo")
    chooser.value.set_files(path)
    expect(output.locator(".lab-picture")).to_have_count(0)
    expect(output.locator(".lab-box")).to_have_count(0)
    expect(output.locator(".own-photo[inert]")).to_have_count(0)


def download(output, kind):
    with output.page.expect_download() as started:
        press(output, f"Download {kind}")
    return started.value.suggested_filename, Path(started.value.path())


def on_screen(picture, photo, place):
    """Where a place of the photo is, in the right panel."""
    width, height = picture.evaluate("e => [e.naturalWidth, e.naturalHeight]")
    zoom = (height - TITLE_HEIGHT) / photo.height
    x = width - zoom * (photo.width - place[0])
    return at(picture, x / width, (TITLE_HEIGHT + zoom * place[1]) / height)


def wait_until_it_shows(page, picture, lab):
    for _ in range(100):
        if page.evaluate(SHOWS, [picture.element_handle(), list(lab.picture.value)]):
            return
        page.wait_for_timeout(200)
    pytest.fail("the browser does not show the expected picture")


def test_the_server_wants_its_token(server):
    with pytest.raises(HTTPError, match="403"):
        urlopen(f"{server[0]}/api/contents")


def test_the_server_listens_on_localhost_alone(server):
    port = urlsplit(server[0]).port
    addresses = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # the server starts some that soon end
            addresses |= {each.laddr for each in process.net_connections()}
    assert {address.ip for address in addresses if address.port == port} == {"127.0.0.1"}


def test_dragging_or_typing_ends_on_the_picture_for_the_last_value(page, coins):
    output, twin = scroll_to(page, "count_lab(scene"), labs.count_lab(coins.scene, coins.boxes)
    picture = output.locator(".lab-picture")
    wait_until_it_shows(page, picture, twin)
    for index, control in enumerate(twin.controls.values()):
        track = output.locator(".noUi-base").nth(index)
        settle(track)
        drag(page, at(track.locator(".noUi-handle"), 0.5, 0.5), at(track, 1.1, 0.5), steps=40)
        control.value = positions(control, 2)[-1]
        wait_until_it_shows(page, picture, twin)
    for index, (control, typed) in enumerate(zip(twin.controls.values(), (0.2, 0.5), strict=True)):
        readout = output.get_by_role("spinbutton").nth(index)
        readout.fill(str(typed))
        readout.press("Enter")
        control.value = typed
        wait_until_it_shows(page, picture, twin)
        expect(readout).to_have_value(str(typed))


def test_a_click_toggles_a_double_click_acts_once_and_a_gap_adds_nothing(page):
    output, citrus = scroll_to(page, "count_lab(citrus.scene"), samples.load("citrus")
    picture, twin = output.locator(".lab-picture"), labs.count_lab(citrus.scene, citrus.boxes)
    wait_until_it_shows(page, picture, twin)
    settle(picture)
    edges = picture.bounding_box()

    def rejected_after(action, *places):
        for place in places:
            action(*on_screen(picture, citrus.scene.photo, place))
        expect(output.locator(".lab-click")).to_have_count(0)
        return int(ask_kernel(page, "len(corrected.shown.corrections.rejected)"))

    assert rejected_after(page.mouse.dblclick, LEMON) == 1
    assert int(ask_kernel(page, "corrected.result.count")) < twin.result.count
    assert rejected_after(page.mouse.click, LEMON) == 0
    assert rejected_after(page.mouse.click, GAP) == 0
    expect(output.get_by_text("Nothing added")).to_be_in_viewport()
    wait_until_it_shows(page, picture, twin)
    assert rejected_after(page.mouse.click, citrus.points[3], GRAPEFRUIT) == 2
    assert picture.bounding_box() == edges
    page.keyboard.down("Shift")
    page.mouse.click(*on_screen(picture, citrus.scene.photo, GAP))
    page.keyboard.up("Shift")
    expect(output.get_by_text("Added:")).to_be_visible()
    for _ in range(3):
        press(output, "Undo click")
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
    settle(picture)
    picture.click(position={"x": 330, "y": 240})
    expect(point).not_to_have_text(picked, timeout=20_000)
    expect(picture).not_to_have_attribute("src", before, timeout=20_000)
    other.close()


def test_downloads_agree_with_the_corrected_count_and_leave_no_file(page, counted, coins, folder):
    picture = counted.locator(".lab-picture")
    settle(picture)
    page.mouse.click(*on_screen(picture, coins.scene.photo, FIRST_COIN))
    expect(counted.get_by_text("Removed: 24 → 23")).to_be_visible()
    press(counted, "Count")

    name, table = download(counted, "CSV")
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert name == "mine_count.csv" and [row["class"] for row in rows] == ["object"] * 23
    dots = np.array([(row["x"], row["y"]) for row in rows], float)
    assert np.linalg.norm(dots - FIRST_COIN, axis=1).min() > 30
    assert len(json.loads(download(counted, "COCO")[1].read_bytes())["annotations"]) == 23
    with Image.open(download(counted, "picture")[1]) as saved:
        red, _, blue = saved.getpixel((220, 290))  # on the first coin, which is grey when untinted
        assert saved.width == 1600 and red == blue
    assert not list(folder.rglob("*_count.*"))


def test_enter_counts_a_refusal_is_in_view_and_an_upload_drops_the_name(page, counted, coins):
    word = counted.get_by_placeholder("or name the objects")
    press(counted, "Clear boxes")
    word.fill("Coins")
    word.press("Enter")
    assert ask_kernel(page, "mine.result.text, mine.result.count") == "('Coins', 24)"
    word.fill("<>")
    word.press("Enter")
    expect(counted.get_by_role("alert")).to_be_in_viewport(ratio=1)
    upload(counted, coins.photo)
    expect(word).to_have_value("")


def test_preparing_answers_clicks_survives_an_interrupt_and_shifts_nothing(page, counted, coins):
    # The coins are in the cache, so give the preparation some slow jobs.
    slow_jobs = "[lambda: __import__('time').sleep(0.5)] * 1000"
    preparation = "mine.lab.preparation"
    picture = counted.locator(".lab-picture")
    settle(picture)
    edges = picture.bounding_box()
    ask_kernel(page, f"{preparation}.start(mine.result.runs)")
    ask_kernel(page, f"{preparation}.decoding.extend({slow_jobs})")
    ask_kernel(page, f"{preparation}.filling.append(int), {preparation}._report()")
    expect(counted.get_by_text("Preparing the sliders")).to_be_visible()
    page.mouse.click(*on_screen(picture, coins.scene.photo, LAST_COIN))
    expect(counted.get_by_text("Removed")).to_be_visible()
    assert picture.bounding_box() == edges

    go_on = counted.get_by_role("button", name="Go on")
    for _ in range(20):  # between two turns, the kernel ignores an interrupt
        if go_on.is_visible():
            break
        page.evaluate("jupyterapp.commands.execute('notebook:interrupt-kernel')")
        page.wait_for_timeout(700)
    expect(counted.get_by_text("Preparing the sliders")).to_have_count(0)
    assert picture.bounding_box() == edges
    ask_kernel(page, f"{preparation}.decoding.clear()")
    go_on.click()
    expect(counted.locator(".noUi-target:not([disabled])")).to_have_count(2)
    expect(counted.get_by_role("alert")).to_have_count(0)


def test_no_label_is_cut_short_in_a_narrow_window(page, counted):
    page.set_viewport_size({"width": 820, "height": 720})
    settle(counted.locator(".lab-picture"))
    is_cut = """elements => elements.filter(element =>
        element.scrollWidth > element.clientWidth || element.getBoundingClientRect().right > 820
    ).map(element => element.outerHTML)"""
    cut = counted.locator("button:visible, label:visible, img").evaluate_all(is_cut)
    page.set_viewport_size({"width": 1280, "height": 720})
    assert not cut


def test_a_progress_bar_leaves_nothing_after_saving_and_reloading(page, folder):
    source = """from helpers.networks.progress import Bar
with Bar(desc="Working", total=1, disable=False):
    input()"""
    page.evaluate(
        """source => {
            const notebook = jupyterapp.shell.currentWidget.content;
            notebook.model.sharedModel.insertCell(0, {cell_type: "code", source});
            notebook.activeCellIndex = 0;
            jupyterapp.commands.execute("notebook:run-cell");
        }""",
        source,
    )
    output = scroll_to(page, "Bar(desc")
    expect(output).to_contain_text("Working")
    output.get_by_role("textbox").press("Enter")
    expect(output).not_to_contain_text("Working")
    page.evaluate("jupyterapp.commands.execute('docmanager:save').then(() => null)")
    saved = json.loads((folder / "notebooks/00_count_anything.ipynb").read_bytes())
    assert not any(each.get("data") for each in saved["cells"][0]["outputs"])

    page.reload()
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.content?.widgets?.length > 9")
    expect(scroll_to(page, "OwnPhotoLab(").locator(".lab-board")).to_be_visible()
    expect(page.get_by_text("model not found")).to_have_count(0)
